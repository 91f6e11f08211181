import { Stream } from "node:stream";
import { CONNECTORS } from "../../src/connectors.js";

/** Methods that change nothing and can't be made to wait, since their callers don't await them. */
const LEFT_ALONE = new Set(["close", "list", "pathOf", "locate", "privateAddress"]);

/** Methods that only open a port, with the prefix of the names of that port's calls. */
const OPENERS = new Map([
  ["resolve", ""],
  ["open", ""],
  ["openPrivate", "private."],
]);

/** The calls that are known to change nothing. Any other counts as a write, so a new method needs no entry here. */
const READS = new Set([
  ...["stat", "read", "readRange", "presign", "requireFolder", "expiryRules", "isArchived"],
  ...[
    "inspect",
    "tally",
    "sample",
    "histogram",
    "scan",
    "project",
    "generations",
    "access.readers",
    "exports.audit",
    "exports.check",
  ],
  ...["sharing.table", "sharing.presign", "sharing.read", "legacy.read"],
  ...["describe", "extract", "extractDiffering", "changeToken", "lowest", "highest", "count", "identity"],
  ...["extractChanged", "log.check", "log.slots", "log.snapshot", "log.writers"],
]);

/** Values whose methods are the platform's, and no port's. */
const BUILT_IN = [Stream, Map, Set, Date, RegExp, Error, Uint8Array];

/** Whether a call reads a source table's rows, with or without comparing hashes first. */
export function isExtract(name: string): boolean {
  return name === "extract" || name === "extractDiffering";
}

/** Whether a call, by the name that `intercepting` gives it, may change something. */
export function mayWrite(name: string): boolean {
  return !READS.has(name.replace(/^private\./, ""));
}

/**
 * The connectors, with `around(name, call, args)` put around each call to a port, and to any object that a port returns.
 * `roles` is `share`, `source`, or a list. A name is that of the method, after the way to its object: `write`,
 * `private.write`, or `prepare.commit` for the `commit` of what `prepare` returned.
 */
export function intercepting(around, roles = "share", connectors = CONNECTORS) {
  const originals = new WeakMap();

  /** Plain data comes back as it is, so that it can still be compared, cloned and sent to a thread. */
  function wrap(value, prefix) {
    if (typeof value === "function") return intercepted(prefix.slice(0, -1), value);
    if (typeof value !== "object" || value === null || BUILT_IN.some((type) => value instanceof type)) return value;
    if (hasMethods(value)) return proxyOf(value, prefix);
    const entries = Object.entries(value).map(([key, member]) => [key, wrapMember(member, prefix, key)]);
    if (entries.every(([key, member]) => Object.is(member, value[key]))) return value;
    return Array.isArray(value) ? entries.map(([, member]) => member) : Object.fromEntries(entries);
  }

  /** The calls to a file share's `store`, and to the items of a list, have no prefix of their own. */
  const wrapMember = (member, prefix, key) => wrap(member, /^(store|\d+)$/.test(key) ? prefix : `${prefix}${key}.`);

  function proxyOf(port, prefix) {
    // The target is a stand-in, because a proxy may not replace the methods of a frozen object.
    const proxy = new Proxy(Object.create(port), {
      ownKeys: () => Reflect.ownKeys(port),
      getOwnPropertyDescriptor(_, key) {
        const descriptor = Reflect.getOwnPropertyDescriptor(port, key);
        return descriptor && { ...descriptor, configurable: true };
      },
      get(_, key) {
        const member = port[key];
        const isData = typeof member !== "function";
        if (isData) return key === "settings" || typeof key === "symbol" ? member : wrapMember(member, prefix, key);
        const method = (...args) => member.apply(port, args);
        if (key === Symbol.asyncIterator) return () => wrap(method(), prefix);
        if (typeof key === "symbol" || key in Object.prototype) return method;
        if (LEFT_ALONE.has(key)) return method;
        if (prefix === "" && OPENERS.has(key)) return (...args) => wrapOpened(method(...args), OPENERS.get(key));
        return intercepted(prefix + key, method);
      },
    });
    originals.set(proxy, port);
    return proxy;
  }

  const wrapOpened = (opened, prefix) =>
    opened instanceof Promise ? opened.then((port) => wrap(port, prefix)) : wrap(opened, prefix);

  /** The caller may await the result or iterate over it, since nothing says beforehand which kind a method gives. */
  function intercepted(name, method) {
    return (...given) => {
      const args = given.map((arg) => originals.get(arg) ?? arg);
      const result = (async () => wrap(await around(name, () => method(...args), args), `${name}.`))();
      return Object.assign(result, {
        async *[Symbol.asyncIterator]() {
          yield* await result;
        },
      });
    };
  }

  const wrapRoles = (connector) =>
    Object.fromEntries(
      Object.entries(connector).map(([name, role]) => [name, [roles].flat().includes(name) ? wrap(role, "") : role]),
    );
  return Object.fromEntries(Object.entries(connectors).map(([type, connector]) => [type, wrapRoles(connector)]));
}

function hasMethods(value: object): boolean {
  if (Array.isArray(value)) return false;
  const isPlain = [Object.prototype, null].includes(Object.getPrototypeOf(value));
  return !isPlain || Reflect.ownKeys(value).some((key) => typeof value[key] === "function");
}
