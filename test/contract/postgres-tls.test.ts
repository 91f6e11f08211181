// A server of its own, since TLS and pg_hba.conf are a whole server's.
import { execFileSync } from "node:child_process";
import { chownSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { connect } from "../../connectors/postgres/connect.js";
import { Session } from "../../connectors/postgres/session.js";
import { SilenceWatch } from "../../connectors/postgres/silence.js";
import { parseUrl } from "../../connectors/postgres/url.js";
import { HOUR } from "../../src/domain/duration.js";
import { certificateFor, hasOpenssl } from "../support/certificate.js";
import { hasPostgres } from "../support/postgres/database.js";
import { findPostgres, type PostgresAccess, serverUser, startPostgres } from "../support/postgres/server.js";

const RULES = `hostssl postgres all 127.0.0.1/32 scram-sha-256
hostnossl template1 all 127.0.0.1/32 scram-sha-256
host trusting all 127.0.0.1/32 trust
host cleartext all 127.0.0.1/32 password
`;

/** Writes the authority's list of revoked certificates, empty and then with its own certificate. */
function writeRevocations(home: string): void {
  writeFileSync(join(home, "index"), "");
  writeFileSync(join(home, "ca.cnf"), "[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\n");
  const run = (args) =>
    execFileSync("openssl", `ca -config ca.cnf -cert cert.pem -keyfile key.pem ${args}`.split(" "), {
      cwd: home,
      stdio: "pipe",
    });
  run("-gencrl -crldays 1 -out none.crl");
  run("-revoke cert.pem");
  run("-gencrl -crldays 1 -out revoked.crl");
}

describe.skipIf(!hasPostgres || !hasOpenssl)("a postgres server with a certificate for 127.0.0.1", () => {
  let access: PostgresAccess;
  let home: string;

  beforeAll(async () => {
    home = mkdtempSync(join(tmpdir(), "freshet-tls-"));
    const { cert, key } = certificateFor("IP:127.0.0.1", home);
    writeFileSync(join(home, "hba.conf"), RULES);
    writeRevocations(home);
    const { uid, gid } = serverUser();
    if (uid !== undefined) for (const name of [".", ...readdirSync(home)]) chownSync(join(home, name), uid, gid);
    const settings = {
      fsync: "off",
      ssl: "on",
      ssl_cert_file: cert,
      ssl_key_file: key,
      ssl_max_protocol_version: "TLSv1.2",
      hba_file: join(home, "hba.conf"),
    };
    const server = await startPostgres((await findPostgres()).bin, settings);
    access = server.access;
    const client = await signIn("127.0.0.1", "postgres");
    for (const name of ["trusting", "cleartext"]) await client.query(`CREATE DATABASE ${name}`);
    await client.end();
    return () => server.stop().finally(() => rmSync(home, { recursive: true }));
  });

  function signIn(host: string, path: string) {
    const server = parseUrl(`postgres://${access.user}:${access.password}@${host}:${access.port}/${path}`);
    return connect({ server, home, timeout: 60_000 });
  }

  async function usesTls(host: string, path: string): Promise<boolean> {
    const client = await signIn(host, path);
    const sql = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    return (await client.query(sql).finally(() => client.end())).rows[0].ssl;
  }

  it("takes and gives rows by COPY", async () => {
    const client = await signIn("127.0.0.1", "postgres?sslmode=require");
    const watch = new SilenceWatch(client, { timeout: HOUR, probeAfter: HOUR, isLost: async () => false });
    const session = new Session(client, watch, new AbortController().signal, HOUR);
    const lines = Array.from({ length: 200 }, (_, at) => `${"x".repeat(at ** 2)}\n`);
    const buffer = Buffer.alloc(200 ** 2);
    async function* inOneBuffer() {
      for (const line of lines) yield buffer.subarray(0, buffer.write(line));
    }
    await session.run("CREATE TEMPORARY TABLE t (line text)");
    await session.copyIn("COPY t FROM STDIN", inOneBuffer());
    let text = "";
    const rows = await session.copyOut("COPY (TABLE t ORDER BY 1) TO STDOUT", async (chunk) => {
      text += chunk;
    });
    await client.end();
    expect([rows, text === lines.join("")]).toEqual([200, true]);
  });

  it.each([
    ["127.0.0.1", "postgres", true],
    ["127.0.0.1", "postgres?sslmode=require", true],
    ["127.0.0.1", "postgres?sslmode=verify-full&sslrootcert=cert.pem", true],
    ["localhost", "postgres?sslmode=verify-ca&sslrootcert=cert.pem", true],
    ["127.0.0.1", "template1", false],
    ["127.0.0.1", "postgres?channel_binding=require&require_auth=md5,scram-sha-256", true],
    ["127.0.0.1", "postgres?channel_binding=disable&require_auth=!none,!password", true],
    ["127.0.0.1", "trusting?require_auth=none", true],
    ["127.0.0.1", "cleartext?require_auth=password", true],
    ["127.0.0.1", "postgres?sslrootcert=cert.pem&sslcrl=none.crl", true],
  ])("is reached at %s/%s, with TLS: %s", async (host, path, expected) => {
    expect(await usesTls(host, path)).toBe(expected);
  });

  it.each([
    ["localhost", "postgres?sslmode=verify-full&sslrootcert=cert.pem", /does not match certificate/],
    ["127.0.0.1", "postgres?sslmode=verify-full", /self.signed certificate/],
    ["127.0.0.1", "postgres?sslrootcert=system", /self.signed certificate/],
    ["127.0.0.1", "postgres?sslmode=disable", /pg_hba.conf/],
    ["127.0.0.1", "template1?sslmode=require", /pg_hba.conf/],
    ["127.0.0.1", "template1?channel_binding=require", /channel_binding=require needs SCRAM/],
    ["127.0.0.1", "cleartext?channel_binding=require", /password authentication, and channel_binding/],
    ["127.0.0.1", "trusting?channel_binding=require", /no authentication, and channel_binding/],
    ["127.0.0.1", "cleartext?require_auth=scram-sha-256", /password authentication, which require_auth/],
    ["127.0.0.1", "trusting?require_auth=!none", /no authentication, which require_auth/],
    ["127.0.0.1", "postgres?require_auth=none", /scram-sha-256 authentication, which require_auth/],
    ["127.0.0.1", "postgres?ssl_min_protocol_version=TLSv1.3", /protocol version/],
    ["127.0.0.1", "postgres?sslrootcert=cert.pem&sslcrl=revoked.crl", /revoked/],
  ])("isn't reached at %s/%s", async (host, path, reason) => {
    await expect(usesTls(host, path)).rejects.toThrow(reason);
  });
});
