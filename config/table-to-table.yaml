# Delivers a Snowflake secure view to a PostgreSQL schema, and a PostgreSQL table to a Snowflake share.
sources:
  wh: { type: snowflake, account: org-acct, username: SVC, privateKeyPath: ./key.p8, warehouse: W, database: D }
  app: { type: postgres, url: "${APP_URL}" }

shares:
  globex: { type: postgres, url: "${SHARE_URL}", schema: globex, grantTo: [globex_reader] }
  initech:
    type: snowflake
    account: org-acct
    username: SVC
    privateKeyPath: ./key.p8
    warehouse: W
    database: D
    schema: INITECH
    share: INITECH
    accounts: [ORG.INITECH]

transfers:
  reporting:
    source: wh
    share: globex
    backfill: { onViewChange: auto }
    entities:
      revenue: { location: MART.GLOBEX_REVENUE }
  orders:
    source: app
    share: initech
    entities:
      orders: { location: public.orders, primaryKeys: [id], cursor: updated_at, lookback: 5m }
