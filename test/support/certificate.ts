import { execFileSync } from "node:child_process";
import { join } from "node:path";
import which from "which";

/** For `describe.skipIf(!hasOpenssl)`. Node.js can't make a certificate. */
export const hasOpenssl: boolean = which.sync("openssl", { nothrow: true }) !== null;

/** Writes a self-signed certificate for a name such as `DNS:localhost` or `IP:127.0.0.1`, and gives the paths. */
export function certificateFor(name: string, folder: string): { cert: string; key: string } {
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  const request = "req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=freshet-test";
  const rest = ["-addext", `subjectAltName=${name}`, "-out", cert, "-keyout", key];
  execFileSync("openssl", [...request.split(" "), ...rest], { stdio: "pipe" });
  return { cert, key };
}
