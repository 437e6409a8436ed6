// The JupyterLab extension: a status-bar item, a panel, and the outputs of %waitline. None of it needs the kernel.
import { isAlarm } from "../cards.js";
import { button, element } from "../dom.js";
import { dotted, formatTime } from "../format.js";
import { LiveView, askServer, isFinal, jupyterConfig, repeat, startedByLastCell } from "./live.js";

const MEDIA_TYPE = "application/vnd.waitline+json";
/** Before the widgets' renderer. */
const RENDERER_RANK = -100;
const NOT_WATCHED = "This notebook is not watched. Run %load_ext waitline in it.";

/** @param {import("./live.js").Answer} answer */
function statusOf({ reports }) {
  if (!reports) return { text: "", classes: "" };
  const cell = reports[0].cells?.at(-1);
  const findings = (startedByLastCell(reports) ? reports.toReversed() : reports.slice(0, 1)).flatMap(
    (one) => one.findings,
  );
  const finding = findings.find((one) => one.active);
  const doing = cell?.state === "running" && `cell ${cell.execution_count}, ${formatTime(Math.floor(cell.seconds))}`;
  return {
    text: `Waitline: ${dotted(doing, finding?.reason.replaceAll("_", " ")) || "idle"}`,
    title: finding?.summary,
    classes: !finding ? "" : isAlarm(finding.reason) ? "wl-alarm" : "wl-troubled",
  };
}

/** @param {any} Widget Lumino's */
function outputClass(Widget) {
  return class extends Widget {
    #stop = () => {};

    /** @param {{ data: Record<string, any>, setData: (options: object) => void }} model */
    async renderModel(model) {
      this.#stop();
      const { socket, job, summary } = model.data[MEDIA_TYPE];
      const view = new LiveView();
      const text = element("pre", "", String(model.data["text/plain"]));
      const saved = element("details", "", element("summary", "", "Summary, as saved with the notebook"), text);
      this.node.replaceChildren(summary ? saved : view.root);
      this.#stop = repeat(async () => {
        const answer = await askServer({ socket, job, ...(summary && { ending: "1" }) });
        if (!summary) view.show(answer);
        if (summary && answer.gone) saved.open = true;
        // A kernel that was killed cannot bring its summary up to date.
        if (summary && answer.summary && answer.summary["text/plain"] !== text.textContent)
          model.setData({ data: { ...model.data, ...answer.summary } });
        return !isFinal(answer);
      });
    }

    dispose() {
      this.#stop();
      super.dispose();
    }
  };
}

/**
 * @param {(name: string) => Promise<any>} shared gives one of JupyterLab's own modules
 * @param {string} styles the address of the style sheet
 */
export async function makePlugin(shared, styles) {
  const names = ["@lumino/widgets", "@jupyterlab/rendermime", "@jupyterlab/notebook", "@jupyterlab/statusbar"];
  const [{ Widget }, { IRenderMimeRegistry }, { INotebookTracker }, { IStatusBar }] = await Promise.all(
    names.map(shared),
  );

  /** @type {(app: any, renderers: any, notebooks: any, statusBar: any) => void} */
  const activate = (app, renderers, notebooks, statusBar) => {
    if (!jupyterConfig().waitlineRoute) return;
    document.head.append(Object.assign(element("link", ""), { rel: "stylesheet", href: styles }));
    const Output = outputClass(Widget);
    renderers.addFactory({ safe: true, mimeTypes: [MEDIA_TYPE], createRenderer: () => new Output() }, RENDERER_RANK);

    const view = new LiveView();
    const panel = Object.assign(new Widget({ node: element("div", "wl-panel", view.root) }), { id: "waitline-panel" });
    Object.assign(panel.title, { label: "Waitline", caption: "What the notebook in front does" });
    app.shell.add(panel, "right");
    const status = button("", () => app.shell.activateById(panel.id));
    const item = new Widget({ node: element("div", "waitline wl-status", status) });
    statusBar?.registerStatusItem("waitline:status", { item, align: "left", rank: 10 });

    const kernelInFront = () => notebooks.currentWidget?.sessionContext.session?.kernel?.id;
    repeat(async () => {
      const kernel = kernelInFront();
      const answer = kernel ? await askServer({ kernel }) : { gone: true };
      if (kernel !== kernelInFront()) return true;
      const { text, title, classes } =
        answer.error && !answer.gone
          ? { text: "Waitline: no news", title: answer.error, classes: "" }
          : statusOf(answer);
      if (status.textContent !== text) status.textContent = text;
      Object.assign(status, { title: title ?? "", className: classes });
      if (panel.isVisible) view.show(answer, NOT_WATCHED);
      return true;
    });
  };
  return {
    id: "waitline:view",
    autoStart: true,
    requires: [IRenderMimeRegistry, INotebookTracker],
    optional: [IStatusBar],
    activate,
  };
}
