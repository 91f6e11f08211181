// A server of its own, since TLS and pg_hba.conf are a whole server's.
import { chownSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { connect } from "../../connectors/postgres/connect.js";
import { parseUrl } from "../../connectors/postgres/url.js";
import { certificateFor, hasOpenssl } from "../support/certificate.js";
import { hasPostgres } from "../support/postgres/database.js";
import { findPostgres, type PostgresAccess, serverUser, startPostgres } from "../support/postgres/server.js";

const RULES = "hostssl postgres all 127.0.0.1/32 scram-sha-256\nhostnossl template1 all 127.0.0.1/32 scram-sha-256\n";

describe.skipIf(!hasPostgres || !hasOpenssl)("a postgres server with a certificate for 127.0.0.1", () => {
  let access: PostgresAccess;
  let home: string;

  beforeAll(async () => {
    home = mkdtempSync(join(tmpdir(), "freshet-tls-"));
    const { cert, key } = certificateFor("IP:127.0.0.1", home);
    writeFileSync(join(home, "hba.conf"), RULES);
    const { uid, gid } = serverUser();
    if (uid !== undefined) for (const name of [".", ...readdirSync(home)]) chownSync(join(home, name), uid, gid);
    const settings = {
      fsync: "off",
      ssl: "on",
      ssl_cert_file: cert,
      ssl_key_file: key,
      hba_file: join(home, "hba.conf"),
    };
    const server = await startPostgres((await findPostgres()).bin, settings);
    access = server.access;
    return () => server.stop().finally(() => rmSync(home, { recursive: true }));
  });

  async function usesTls(host: string, path: string): Promise<boolean> {
    const server = parseUrl(`postgres://${access.user}:${access.password}@${host}:${access.port}/${path}`);
    const client = await connect({ server, home, lockWait: 1000 });
    const sql = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    return (await client.query(sql).finally(() => client.end())).rows[0].ssl;
  }

  it.each([
    ["127.0.0.1", "postgres", true],
    ["127.0.0.1", "postgres?sslmode=require", true],
    ["127.0.0.1", "postgres?sslmode=verify-full&sslrootcert=cert.pem", true],
    ["localhost", "postgres?sslmode=verify-ca&sslrootcert=cert.pem", true],
    ["127.0.0.1", "template1", false],
  ])("is reached at %s/%s, with TLS: %s", async (host, path, expected) => {
    expect(await usesTls(host, path)).toBe(expected);
  });

  it.each([
    ["localhost", "postgres?sslmode=verify-full&sslrootcert=cert.pem", /does not match certificate/],
    ["127.0.0.1", "postgres?sslmode=verify-full", /self.signed certificate/],
    ["127.0.0.1", "postgres?sslrootcert=system", /self.signed certificate/],
    ["127.0.0.1", "postgres?sslmode=disable", /pg_hba.conf/],
    ["127.0.0.1", "template1?sslmode=require", /pg_hba.conf/],
  ])("isn't reached at %s/%s", async (host, path, reason) => {
    await expect(usesTls(host, path)).rejects.toThrow(reason);
  });
});
