// The widget, for front ends without Waitline's extension. Where the server has no route, the kernel sends the reports.
import { LiveView, askServer, isFinal, jupyterConfig, repeat } from "./live.js";

/**
 * @typedef {object} Model
 * @property {(name: string) => string} get
 * @property {(event: string, handle: (answer: import("./live.js").Answer) => void) => void} on
 */

/** @param {{ model: Model, el: HTMLElement }} context */
function render({ model, el }) {
  const view = new LiveView();
  el.append(view.root);
  model.on("msg:custom", (answer) => view.show(answer));
  const query = { socket: model.get("socket"), job: model.get("job") };
  return repeat(async () => {
    const answer = jupyterConfig().waitlineRoute && query.socket ? await askServer(query) : {};
    view.show(answer);
    return !isFinal(answer);
  });
}

export default { render };
