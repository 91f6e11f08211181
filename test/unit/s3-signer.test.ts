import { describe, expect, it } from "vitest";
import { PutSigner } from "../../connectors/s3/signer.js";

// The example of a PUT in Amazon S3's API reference.
const KEYS = { accessKeyId: "AKIAIOSFODNN7EXAMPLE", secretAccessKey: "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY" };
const NOW = Date.parse("2013-05-24T00:00:00.250Z");
const HEADERS = {
  host: "examplebucket.s3.amazonaws.com",
  date: "Fri, 24 May 2013 00:00:00 GMT",
  "x-amz-storage-class": "REDUCED_REDUNDANCY",
  "x-amz-content-sha256": "44ce7dd67c959e0d3524ffac1771dfbba87d2b6b4b4e99e42034a8b803f8b072",
};
const sign = (signer, keys = KEYS, now = NOW) => signer.sign("/test%24file.text", HEADERS, keys, now);

describe("a PUT's signature", () => {
  it("is the one that AWS gives for its example", () => {
    expect(sign(new PutSigner("us-east-1")).authorization).toBe(
      "AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request, " +
        "SignedHeaders=date;host;x-amz-content-sha256;x-amz-date;x-amz-storage-class, " +
        "Signature=98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd",
    );
  });

  it.each([
    ["the time", KEYS, NOW + 1000],
    ["the day", KEYS, NOW - 1000],
    ["the keys", { ...KEYS, secretAccessKey: "renewed" }, NOW],
  ])("follows a change of %s", (_, keys, now) => {
    const signer = new PutSigner("us-east-1");
    const before = sign(signer);
    expect(sign(signer, keys, now)).toEqual(sign(new PutSigner("us-east-1"), keys, now));
    expect(sign(signer, keys, now)).not.toEqual(before);
  });
});
