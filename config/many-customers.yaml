# A vendor's six datasets for forty customers. Each has a schema and a role of its own, and gets only its rows.
sources:
  app: { type: postgres, url: "${APP_URL}" }

datasets:
  accounts:
    location: public.accounts
    pattern: overwrite
    select: [id, tenant, name, country, created_at]
  orders:
    location: public.orders
    primaryKeys: [id]
    cursor: updated_at
    lookback: 5m
    select: [id, tenant, account_id, region, status, amount, updated_at]
  order_lines:
    location: public.order_lines
    primaryKeys: [order_id, line]
    cursor: updated_at
  invoices:
    location: billing.invoices
    primaryKeys: [id]
    cursor: updated_at
    where: { status: [issued, paid] } # No customer sees a draft.
  shipments:
    location: public.shipments
    primaryKeys: [id]
    cursor: updated_at
    deleteFlags: [is_cancelled]
  events:
    location: public.events
    cursor: id
    select: [id, tenant, kind, happened_at]

defaults:
  source: app
  schedule: "*/15 * * * *"
  backfill: { onExpired: keep }
  where: { tenant: [] } # A customer who is added without a tenant is an error, not a leak.
  entities:
    accounts: { use: accounts }
    orders: { use: orders }
    order_lines: { use: order_lines }
    invoices: { use: invoices }
    shipments: { use: shipments }
    events: { use: events }

shares:
  acme: { type: postgres, url: "${SHARE_URL}", schema: acme, grantTo: [acme_reader] }
  alder: { type: postgres, url: "${SHARE_URL}", schema: alder, grantTo: [alder_reader] }
  aspen: { type: postgres, url: "${SHARE_URL}", schema: aspen, grantTo: [aspen_reader] }
  basalt: { type: postgres, url: "${SHARE_URL}", schema: basalt, grantTo: [basalt_reader] }
  birch: { type: postgres, url: "${SHARE_URL}", schema: birch, grantTo: [birch_reader] }
  cedar: { type: postgres, url: "${SHARE_URL}", schema: cedar, grantTo: [cedar_reader] }
  cobalt: { type: postgres, url: "${SHARE_URL}", schema: cobalt, grantTo: [cobalt_reader] }
  cypress: { type: postgres, url: "${SHARE_URL}", schema: cypress, grantTo: [cypress_reader] }
  dune: { type: postgres, url: "${SHARE_URL}", schema: dune, grantTo: [dune_reader] }
  elm: { type: postgres, url: "${SHARE_URL}", schema: elm, grantTo: [elm_reader] }
  ember: { type: postgres, url: "${SHARE_URL}", schema: ember, grantTo: [ember_reader] }
  fjord: { type: postgres, url: "${SHARE_URL}", schema: fjord, grantTo: [fjord_reader] }
  flint: { type: postgres, url: "${SHARE_URL}", schema: flint, grantTo: [flint_reader] }
  garnet: { type: postgres, url: "${SHARE_URL}", schema: garnet, grantTo: [garnet_reader] }
  globex: { type: postgres, url: "${SHARE_URL}", schema: globex, grantTo: [globex_reader] }
  hazel: { type: postgres, url: "${SHARE_URL}", schema: hazel, grantTo: [hazel_reader] }
  heron: { type: postgres, url: "${SHARE_URL}", schema: heron, grantTo: [heron_reader] }
  indigo: { type: postgres, url: "${SHARE_URL}", schema: indigo, grantTo: [indigo_reader] }
  initech: { type: postgres, url: "${SHARE_URL}", schema: initech, grantTo: [initech_reader] }
  jasper: { type: postgres, url: "${SHARE_URL}", schema: jasper, grantTo: [jasper_reader] }
  juniper: { type: postgres, url: "${SHARE_URL}", schema: juniper, grantTo: [juniper_reader] }
  kestrel: { type: postgres, url: "${SHARE_URL}", schema: kestrel, grantTo: [kestrel_reader] }
  larch: { type: postgres, url: "${SHARE_URL}", schema: larch, grantTo: [larch_reader] }
  linden: { type: postgres, url: "${SHARE_URL}", schema: linden, grantTo: [linden_reader] }
  maple: { type: postgres, url: "${SHARE_URL}", schema: maple, grantTo: [maple_reader] }
  marlin: { type: postgres, url: "${SHARE_URL}", schema: marlin, grantTo: [marlin_reader] }
  nettle: { type: postgres, url: "${SHARE_URL}", schema: nettle, grantTo: [nettle_reader] }
  onyx: { type: postgres, url: "${SHARE_URL}", schema: onyx, grantTo: [onyx_reader] }
  osprey: { type: postgres, url: "${SHARE_URL}", schema: osprey, grantTo: [osprey_reader] }
  pine: { type: postgres, url: "${SHARE_URL}", schema: pine, grantTo: [pine_reader] }
  quartz: { type: postgres, url: "${SHARE_URL}", schema: quartz, grantTo: [quartz_reader] }
  raven: { type: postgres, url: "${SHARE_URL}", schema: raven, grantTo: [raven_reader] }
  rowan: { type: postgres, url: "${SHARE_URL}", schema: rowan, grantTo: [rowan_reader] }
  sable: { type: postgres, url: "${SHARE_URL}", schema: sable, grantTo: [sable_reader] }
  spruce: { type: postgres, url: "${SHARE_URL}", schema: spruce, grantTo: [spruce_reader] }
  tern: { type: postgres, url: "${SHARE_URL}", schema: tern, grantTo: [tern_reader] }
  umber: { type: postgres, url: "${SHARE_URL}", schema: umber, grantTo: [umber_reader] }
  vale: { type: postgres, url: "${SHARE_URL}", schema: vale, grantTo: [vale_reader] }
  willow: { type: postgres, url: "${SHARE_URL}", schema: willow, grantTo: [willow_reader] }
  yarrow: { type: postgres, url: "${SHARE_URL}", schema: yarrow, grantTo: [yarrow_reader] }

transfers:
  acme:
    share: acme
    where: { tenant: acme }
  alder:
    share: alder
    where: { tenant: alder }
    entities:
      orders: { select: [id, tenant, status, updated_at] }
  aspen:
    share: aspen
    where: { tenant: aspen }
  basalt:
    share: basalt
    where: { tenant: basalt }
  birch:
    share: birch
    where: { tenant: birch }
  cedar:
    share: cedar
    where: { tenant: cedar }
  cobalt:
    share: cobalt
    where: { tenant: cobalt }
    entities:
      orders: { where: { region: [EU, UK] } }
  cypress:
    share: cypress
    where: { tenant: cypress }
  dune:
    share: dune
    where: { tenant: dune }
  elm:
    share: elm
    where: { tenant: elm }
  ember:
    share: ember
    where: { tenant: ember }
  fjord:
    share: fjord
    where: { tenant: fjord }
  flint:
    share: flint
    where: { tenant: flint }
  garnet:
    share: garnet
    where: { tenant: garnet }
  globex:
    share: globex
    where: { tenant: globex }
    schedule: "0 * * * *"
    backfill: { onChange: auto }
  hazel:
    share: hazel
    where: { tenant: hazel }
  heron:
    share: heron
    where: { tenant: heron }
    entities:
      accounts: { select: [id, tenant, country] }
      orders: { select: [id, tenant, region, amount, updated_at] }
  indigo:
    share: indigo
    where: { tenant: indigo }
  initech:
    share: initech
    where: { tenant: [initech, initrode] }
  jasper:
    share: jasper
    where: { tenant: jasper }
  juniper:
    share: juniper
    where: { tenant: juniper }
  kestrel:
    share: kestrel
    where: { tenant: kestrel }
  larch:
    share: larch
    where: { tenant: larch }
  linden:
    share: linden
    where: { tenant: linden }
  maple:
    share: maple
    where: { tenant: maple }
  marlin:
    share: marlin
    where: { tenant: marlin }
  nettle:
    share: nettle
    where: { tenant: nettle }
  onyx:
    share: onyx
    where: { tenant: onyx }
    entities:
      invoices: { unset: where.status } # Its contract covers drafts.
  osprey:
    share: osprey
    where: { tenant: osprey }
  pine:
    share: pine
    where: { tenant: pine }
  quartz:
    share: quartz
    where: { tenant: quartz }
  raven:
    share: raven
    where: { tenant: raven }
    entities:
      events: { select: [id, tenant, kind] }
  rowan:
    share: rowan
    where: { tenant: rowan }
  sable:
    share: sable
    where: { tenant: sable }
  spruce:
    share: spruce
    where: { tenant: spruce }
  tern:
    share: tern
    where: { tenant: tern }
  umber:
    share: umber
    where: { tenant: umber }
  vale:
    share: vale
    where: { tenant: vale }
  willow:
    share: willow
    where: { tenant: willow }
  yarrow:
    share: yarrow
    where: { tenant: yarrow }
