# Mirrors a bucket's exports into a customer's bucket. The TTL comes from the source's lifecycle rules.
sources:
  raw:
    type: s3
    bucket: acme-raw
    prefix: exports/
    accessKeyId: ${S3_KEY}
    secretAccessKey: ${S3_SECRET}

shares:
  globex: { type: s3, bucket: acme-shares, prefix: globex/ } # signs in through the AWS SDK's own chain

transfers:
  exports:
    source: raw
    share: globex
    backfill: { onExpired: keep }
    entities:
      events:
        location: events/
        globs: ["**/*.parquet", "**/_SUCCESS", "!**/tmp/**"]
        readyWhen: _SUCCESS
