# Merges change files into a DuckDB file that is handed to a customer.
sources:
  landing: { type: local, path: ./landing, ttl: 10d }

shares:
  acme: { type: duckdb, path: ./acme.duckdb }

transfers:
  sales:
    source: landing
    share: acme
    schedule: "*/15 * * * *"
    entities:
      orders:
        location: orders/
        partition: { path: "dt=YYYY-MM-DD" }
        globs: ["**/*.csv"]
        primaryKeys: [id]
        cursor: updated_at
        deleteFlags: [{ column: op, values: [D] }]
        columns: { zip: string }
      prices:
        location: prices/
        pattern: overwrite
        fileOptions: { delimiter: ";", decimalSeparator: ",", dateFormat: "%d.%m.%Y" }
