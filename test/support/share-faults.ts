import { CONNECTORS } from "../../src/connectors.js";

const NOT_STEPS = new Set(["close", "list", "pathOf"]);

/** The real connectors, with `around(name, call, args)` put around each call to a share and its private place, or to a source. */
export function intercepting(around, side = "share") {
  const originals = new WeakMap();
  const wrap = (port, prefix) => {
    const proxy = new Proxy(port, {
      get(target, name) {
        const member = target[name];
        if (typeof member !== "function") return member;
        return (...given) => {
          const args = given.map((arg) => originals.get(arg) ?? arg);
          const call = () => member.apply(target, args);
          return NOT_STEPS.has(name) ? call() : around(prefix + name, call, args);
        };
      },
    });
    originals.set(proxy, port);
    return proxy;
  };
  const wrapRole = (role) => ({
    ...role,
    resolve(settings, home) {
      const spec = role.resolve(settings, home);
      async function open(options) {
        const opened = await spec.open(options);
        return opened.private
          ? { store: wrap(opened.store, ""), private: wrap(opened.private, "private.") }
          : wrap(opened, "");
      }
      return { ...spec, open };
    },
  });
  return Object.fromEntries(
    Object.entries(CONNECTORS).map(([type, connector]) => [
      type,
      { ...connector, [side]: connector[side] && wrapRole(connector[side]) },
    ]),
  );
}
