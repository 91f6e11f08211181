# Unloads a table's new rows to a bucket, as a new folder of CSV parts each time.
sources:
  app: { type: postgres, url: "${APP_URL}" }

shares:
  hooli: { type: s3, bucket: acme-shares, prefix: hooli/ }

transfers:
  events:
    source: app
    share: hooli
    entities:
      events:
        location: public.events
        cursor: created_at
        lookback: 5m
        fileOptions: { format: csv, compression: gzip }
