// The JupyterLab extension: a status-bar item, a panel, and the outputs of %waitline. None of it needs the kernel.
import { button, element } from "../dom.js";
import { LiveView, askServer, isFinal, jupyterConfig, repeat } from "./live.js";
import { statusOf } from "./status.js";

const MEDIA_TYPE = "application/vnd.waitline+json";
/** Before the widgets' renderer. */
const RENDERER_RANK = -100;
const NOT_WATCHED = "It is not watched. Run %load_ext waitline in it.";

/** @type {WeakSet<object>} */
const tellingKernels = new WeakSet();

/**
 * Has a cell that exports the notebook carry all its cells to the kernel, which knows only those that it has run.
 * @param {any} panel a notebook's
 */
function sendCellsWithExports(panel) {
  const kernel = panel.sessionContext.session?.kernel;
  if (!kernel || tellingKernels.has(kernel)) return;
  tellingKernels.add(kernel);
  const execute = kernel.requestExecute.bind(kernel);
  /** @type {(content: { code: string }, disposes: boolean, metadata: object) => unknown} */
  kernel.requestExecute = (content, disposes, metadata) => {
    if (!/%waitline\s+export/.test(content.code)) return execute(content, disposes, metadata);
    const cells = [...panel.model.cells].filter((cell) => cell.type === "code");
    return execute(content, disposes, {
      ...metadata,
      waitlineCells: cells.map((cell) => [cell.id, cell.sharedModel.getSource()]),
    });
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
        const answer = await askServer({ socket, job, ...(summary && { summary: "1" }) });
        if (!summary) view.show(answer);
        if (summary && answer.gone) saved.open = true;
        // A kernel cannot bring its summary up to date once it is killed, or the page is reloaded.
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
  const [{ Widget }, { IRenderMimeRegistry }, { INotebookTracker }, { IStatusBar }, { ILayoutRestorer }] =
    await Promise.all(
      [
        "@lumino/widgets",
        ...["rendermime", "notebook", "statusbar", "application"].map((name) => `@jupyterlab/${name}`),
      ].map(shared),
    );

  /** @type {(app: any, renderers: any, notebooks: any, statusBar: any, restorer: any) => void} */
  const activate = (app, renderers, notebooks, statusBar, restorer) => {
    notebooks.widgetAdded.connect((/** @type {unknown} */ _, /** @type {any} */ added) => {
      sendCellsWithExports(added);
      added.sessionContext.kernelChanged.connect(() => sendCellsWithExports(added));
    });
    if (!jupyterConfig().waitlineRoute) return;
    document.head.append(Object.assign(element("link", ""), { rel: "stylesheet", href: styles }));
    const Output = outputClass(Widget);
    renderers.addFactory({ safe: true, mimeTypes: [MEDIA_TYPE], createRenderer: () => new Output() }, RENDERER_RANK);

    const [view, heading] = [new LiveView(), element("h2", "")];
    const node = element("div", "wl-panel", element("div", "waitline", heading), view.root);
    const panel = Object.assign(new Widget({ node }), { id: "waitline-panel" });
    Object.assign(panel.title, { label: "Waitline", caption: "What the notebook in front does" });
    app.shell.add(panel, "right");
    restorer?.add(panel, panel.id);
    const status = button("", () => app.shell.activateById(panel.id));
    const item = new Widget({ node: element("div", "waitline wl-status", status) });
    statusBar?.registerStatusItem("waitline:status", { item, align: "left", rank: 10 });

    /** @type {any} the last notebook or console that was in front */
    let front = null;
    const kernelInFront = () => {
      if (app.shell.currentWidget?.sessionContext) front = app.shell.currentWidget;
      if (front?.isDisposed) front = null;
      return front?.sessionContext.session?.kernel;
    };
    repeat(async () => {
      const kernel = kernelInFront();
      const answer = kernel ? await askServer({ kernel: kernel.id }) : { gone: true };
      if (kernel !== kernelInFront()) return true;
      const { text, title = "", classes = "" } = statusOf(answer, ["idle", "busy"].includes(kernel?.status));
      const name = front?.title.label ?? "";
      const line = text && `Waitline: ${text} (${name})`;
      if (status.textContent !== line) status.textContent = line;
      if (heading.textContent !== name) heading.textContent = name;
      Object.assign(status, { title, className: classes });
      if (panel.isVisible) view.show(answer, front ? NOT_WATCHED : "Open a notebook or a console.");
      return true;
    });
  };
  return {
    id: "waitline:view",
    autoStart: true,
    requires: [IRenderMimeRegistry, INotebookTracker],
    optional: [IStatusBar, ILayoutRestorer],
    activate,
  };
}
