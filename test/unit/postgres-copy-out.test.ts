import { PassThrough } from "node:stream";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { CopyOut } from "../../connectors/postgres/copy-out.js";

function message(kind: string, body: Uint8Array = Buffer.alloc(0)): Buffer {
  const header = Buffer.from(`${kind}....`);
  header.writeUInt32BE(body.length + 4, 1);
  return Buffer.concat([header, body]);
}

describe("COPY TO STDOUT", () => {
  it("gives the rows' bytes wherever the network cuts them, and leaves what follows to pg", async () => {
    const messages = fc.array(fc.tuple(fc.constantFrom("d", "d", "N", "S", "A"), fc.uint8Array({ maxLength: 20 })));
    const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
    const property = fc.asyncProperty(messages, fc.constantFrom("c", "E"), sizes, async (sent, last, cuts) => {
      const rest = Buffer.concat([message(last), message("Z", Buffer.from("T"))]);
      const bytes = Buffer.concat([message("H", Buffer.alloc(3)), ...sent.map((one) => message(...one)), rest]);
      const [socket, copy, left] = [new PassThrough({ objectMode: true }), new CopyOut("COPY", 8), []];
      socket.on("data", (chunk) => left.push(chunk)).on("end", () => copy.handleReadyForQuery());
      copy.submit({ stream: socket, query() {} });
      for (let [at, cut] = [0, 0]; at < bytes.length; cut++) {
        const end = at + cuts[cut % cuts.length];
        socket.write(Buffer.from(bytes.subarray(at, end)));
        at = end;
      }
      socket.end();
      expect(await buffer(copy)).toEqual(Buffer.concat(sent.flatMap(([kind, body]) => (kind === "d" ? [body] : []))));
      expect(Buffer.concat(left)).toEqual(rest);
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });
});
