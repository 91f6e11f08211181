// Loaded into every test process and every Node.js process that one starts. A test that forgets an endpoint then fails
// here, before any name is looked up, instead of reaching for a real service.
import { Socket } from "node:net";

const LOOPBACK = /^(127(\.\d+){3}|::1|localhost)$/;
const { connect } = Socket.prototype;

Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat();
  const host = typeof first === "object" ? first.host : second;
  if (typeof host === "string" && !LOOPBACK.test(host)) throw new Error(`Tests may reach only loopback, not ${host}`);
  return connect.apply(this, args);
};
