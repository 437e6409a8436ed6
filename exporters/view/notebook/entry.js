// What JupyterLab loads first: a container of module federation, by hand, so that a build needs no bundler.
(() => {
  const self = /** @type {HTMLScriptElement} */ (document.currentScript).src;
  /** @type {Record<string, Record<string, { get: () => Promise<() => unknown> }>>} */
  let scope = {};
  const shared = async (/** @type {string} */ name) => (await Object.values(scope[name])[0].get())();
  const page = /** @type {{ _JUPYTERLAB?: Record<string, object> }} */ (window);
  const containers = (page._JUPYTERLAB ??= {});
  containers.waitline = {
    init(/** @type {typeof scope} */ given) {
      scope = given;
    },
    async get() {
      const { makePlugin } = await import(self.replace("/entry.", "/lab."));
      const plugin = await makePlugin(shared, self.replace(/entry(\.\w+)\.js/, "lab$1.css"));
      return () => ({ __esModule: true, default: plugin });
    },
  };
})();
