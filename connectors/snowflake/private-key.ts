import { createPrivateKey } from "node:crypto";
import { readFile } from "node:fs/promises";
import { FreshetError, systemCode } from "../../src/domain/errors.js";
import type { SnowflakeSettings } from "./settings.js";

/** The user's key as the driver takes it: unencrypted PKCS#8. No message holds any of it. */
export async function readPrivateKey(settings: SnowflakeSettings): Promise<string> {
  const { account, privateKey = "", privateKeyPath, privateKeyPass } = settings;
  const name = `The private key ${privateKeyPath ?? "in privateKey"}, for the Snowflake account ${account},`;
  // In an environment variable, line breaks are often written as \n.
  let pem = privateKey.replaceAll("\\n", "\n");
  if (privateKeyPath !== undefined) {
    pem = await readFile(privateKeyPath, "utf8").catch((cause: unknown) => {
      const problem = `${name} can't be read (${systemCode(cause)}).`;
      throw new FreshetError("config", problem, "Check privateKeyPath and the file's permissions.", { cause });
    });
  }
  try {
    const key = createPrivateKey({ key: pem, passphrase: privateKeyPass ?? "" });
    if (key.asymmetricKeyType === "rsa") return key.export({ format: "pem", type: "pkcs8" }).toString();
  } catch (cause) {
    if (pem.includes("ENCRYPTED")) {
      throw new FreshetError("config", `${name} can't be decrypted.`, "Check privateKeyPass.", { cause });
    }
  }
  throw new FreshetError("config", `${name} is not an RSA private key.`, "Give one in PEM form, as PKCS#8.");
}
