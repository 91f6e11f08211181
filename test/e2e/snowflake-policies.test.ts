import { describe, expect, it } from "vitest";
import { createProject } from "../support/project.js";
import { sampleTests } from "../support/sample.js";
import { standInDatabase } from "../support/snowflake/database.js";

const EXEMPT = "CURRENT_ROLE() = 'FRESHET'";
const HEADER = "id,region,email,amount\n";

/** The policies let Freshet's role through. What `project.rows` reads is what a consumer sees. */
async function start(entity = { primaryKeys: ["id"] }) {
  const database = await standInDatabase();
  const project = await createProject({ to: database, ...entity });
  await project.put({ "a.csv": `${HEADER}1,EU,a@x,1\n2,US,b@x,2\n` });
  await project.run();
  await database.execute(`
    CREATE ROW ACCESS POLICY eu AS (r VARCHAR) RETURNS BOOLEAN -> ${EXEMPT} OR r = 'EU';
    CREATE MASKING POLICY stars AS (v VARCHAR) RETURNS VARCHAR -> CASE WHEN ${EXEMPT} THEN v ELSE '***' END;
    CREATE TAG pii; ALTER TAG pii SET MASKING POLICY stars`);
  const live = () => [...database.standIn.account.objects.values()].find(({ path }) => path[2] === "ORDERS");
  const refusal = async (kind) => (await project.attempt(kind)).error?.message;
  /** The rows as they are stored, whatever the policies. */
  async function stored() {
    const { policies } = database.standIn.account;
    const all = [...policies];
    policies.clear();
    return project.rows().finally(() => all.map(([name, policy]) => policies.set(name, policy)));
  }
  return { ...database, project, live, refusal, stored };
}

describe("a snowflake table that is replaced", () => {
  sampleTests(2);

  it("keeps its policies at every instant, and its tags and settings", async () => {
    const { project, execute, query, standIn, session, live, stored } = await start();
    await execute(`
      CREATE PROJECTION POLICY shown AS () RETURNS PROJECTION_CONSTRAINT -> PROJECTION_CONSTRAINT(ALLOW => TRUE);
      CREATE AGGREGATION POLICY any_size AS () RETURNS AGGREGATION_CONSTRAINT -> NO_AGGREGATION_CONSTRAINT();
      CREATE JOIN POLICY alone AS () RETURNS JOIN_CONSTRAINT -> JOIN_CONSTRAINT(JOIN_REQUIRED => FALSE);
      CREATE TAG team; ALTER TABLE orders SET TAG team = 'sales';
      ALTER TABLE orders ADD ROW ACCESS POLICY eu ON (region);
      ALTER TABLE orders MODIFY COLUMN email SET TAG pii = 'yes';
      ALTER TABLE orders MODIFY COLUMN id SET PROJECTION POLICY shown;
      ALTER TABLE orders SET AGGREGATION POLICY any_size; ALTER TABLE orders SET JOIN POLICY alone;
      ALTER TABLE orders CLUSTER BY (region, amount); ALTER TABLE orders ALTER COLUMN amount COMMENT 'In euros';
      ALTER TABLE orders SET DATA_RETENTION_TIME_IN_DAYS = 30; ALTER TABLE orders SET CHANGE_TRACKING = TRUE;
      ALTER TABLE orders SET COMMENT = 'All orders. ${live().comment}'`);
    const settings = async () => {
      const [{ created_on, rows, comment, ...table }] = await query("SHOW TABLES LIKE 'ORDERS' IN SCHEMA public");
      const amount = (await query("DESCRIBE TABLE orders")).find(({ name }) => name === "AMOUNT");
      return [table, comment.slice(0, 11), amount.comment, live().attached];
    };
    const before = await settings();
    const consumer = session();
    await consumer.query("SELECT 1");
    const seen = new Set();
    standIn.around = async (sql, run, { role }) => {
      const answer = await run();
      if (role === "FRESHET" && /^(CREATE|ALTER|DROP) (OR REPLACE )?TABLE/.test(sql)) {
        for (const row of await consumer.query("SELECT region, email FROM orders"))
          seen.add(`${row.REGION} ${row.EMAIL}`);
      }
      return answer;
    };
    const replacedBy = async (step) => {
      const { createdOn } = live();
      await step();
      expect([live().createdOn > createdOn, await settings()]).toEqual([true, before]);
    };

    await project.put({ "b.csv": `${HEADER}2,US,c@x,3\n` });
    await replacedBy(() => project.backfill());
    await replacedBy(() => project.rollback());
    await project.put({ "c.csv": `${HEADER}3,EU,d@x,4.5\n` });
    await replacedBy(() => project.run());
    project.set({ where: { id: [1, 2] } });
    await replacedBy(async () => expect((await project.cli("prune", "sales")).code).toBe(0));
    expect([...seen]).toEqual(["EU ***"]);
    expect(await stored()).toEqual(["1,EU,a@x,1.0", "2,US,c@x,3.0"]);
  });

  it("is refused by name where a column or a policy would lose its protection", async () => {
    const { project, execute, refusal, live, name } = await start();
    await execute(`ALTER TABLE orders ADD ROW ACCESS POLICY eu ON (region);
      ALTER TABLE orders MODIFY COLUMN email SET MASKING POLICY stars`);
    const table = live();
    project.set({ select: ["id", "region", "amount"] });
    expect(await refusal("backfill")).toMatch(/"EMAIL" .* would be dropped, and a masking policy rests on it/);
    project.set({ select: ["id", "email", "amount"] });
    expect(await refusal("backfill")).toMatch(/"REGION" .* would be dropped/);
    project.set({ select: undefined, columns: { amount: "string" } });
    await execute(`ALTER SCHEMA ${name}.public SET TAG pii = 'yes'`);
    expect(await refusal("backfill")).toMatch(/"AMOUNT" .* to VARCHAR.* inherits a tag/);
    project.set({ columns: undefined });
    await execute(`CREATE STORAGE LIFECYCLE POLICY old AS (n NUMBER) RETURNS BOOLEAN -> n < 0;
      ALTER TABLE orders ADD STORAGE LIFECYCLE POLICY old ON (id)`);
    expect(await refusal("backfill")).toMatch(/would lose its storage lifecycle policy/);
    expect([live() === table, await project.rows()]).toEqual([true, ["1,***,***,1"]]);
  });

  it("is refused if it gains a policy meanwhile", async () => {
    const { project, execute, refusal, standIn } = await start();
    standIn.around = async (sql, run) => {
      if (sql.startsWith("TRUNCATE")) await execute("ALTER TABLE orders ADD ROW ACCESS POLICY eu ON (region)");
      return run();
    };
    expect(await refusal("backfill")).toMatch(/policies or tags .* changed/);
    expect(await project.rows()).toEqual(["1,EU,a@x,1"]);
  });

  it("takes its columns in their new order, and resumes clustering after a switch that was cut off", async () => {
    const { project, execute, standIn, live } = await start();
    await execute("ALTER TABLE orders CLUSTER BY (region)");
    project.set({ select: ["amount", "id", "region"] });
    await project.put({ "a.csv": "amount,id,region\n1,1,EU\n2,2,US\n" });
    standIn.around = (sql, run, session) =>
      run().finally(() => (session.cutOff ||= sql.startsWith("CREATE OR REPLACE")));
    await project.attempt("backfill");
    standIn.around = (_, run) => run();
    await project.run();
    expect([await project.columns(), live().reclusters]).toEqual([["amount", "id", "region"], true]);
  });

  it("keeps the policies of a transient table that is adopted, in the previous generation too", async () => {
    const { project, execute, standIn } = await start();
    await execute(`CREATE TRANSIENT TABLE theirs (region VARCHAR, old DATE); INSERT INTO theirs VALUES ('US', NULL);
      ALTER TABLE theirs ADD ROW ACCESS POLICY eu ON (region)`);
    project.set({ target: "theirs" });
    await project.backfill({ adopt: true });
    expect(await project.rows("theirs")).toEqual(["EU,1,a@x,1"]);
    expect([...standIn.account.objects.values()].filter(({ attached }) => attached.length > 0)).toHaveLength(2);
  });
});

describe("a policy that binds Freshet's role", () => {
  sampleTests(1);

  const STARS = "ALTER MASKING POLICY stars SET BODY ->";
  const BINDING = [
    [
      "ALTER ROW ACCESS POLICY eu SET BODY -> r = 'EU'; ALTER TABLE orders ADD ROW ACCESS POLICY eu ON (region)",
      /hides 1 row/,
    ],
    [`${STARS} NULL; ALTER TABLE orders MODIFY COLUMN email SET MASKING POLICY stars`, /masks the column "EMAIL"/],
    [
      `CREATE MASKING POLICY us AS (v NUMBER, r VARCHAR) RETURNS NUMBER -> CASE WHEN r = 'US' THEN 0 ELSE v END;
       ALTER TABLE orders MODIFY COLUMN id SET MASKING POLICY us USING (id, region)`,
      /masks the column "ID"/,
    ],
    [
      `${STARS} CASE WHEN CONTAINS(v, '@') THEN 'x' ELSE v END; ALTER SCHEMA {}.public SET TAG pii = 'yes'`,
      /masks the column/,
    ],
    [`${STARS} '***'; ALTER DATABASE {} SET TAG pii = 'yes'`, /can't read its own table/],
    [
      `CREATE PROJECTION POLICY p AS () RETURNS PROJECTION_CONSTRAINT ->
         PROJECTION_CONSTRAINT(ALLOW => FALSE, ENFORCEMENT => 'NULLIFY');
       ALTER TABLE orders MODIFY COLUMN amount SET PROJECTION POLICY p`,
      /masks the column "AMOUNT"/,
    ],
    [
      `CREATE AGGREGATION POLICY p AS () RETURNS AGGREGATION_CONSTRAINT -> AGGREGATION_CONSTRAINT(MIN_GROUP_SIZE => 5);
       ALTER TABLE orders SET AGGREGATION POLICY p`,
      /can't read .*ORDERS under its policies/,
    ],
  ];

  it("stops a merge and a backfill before they change anything", async () => {
    const { project, execute, refusal, stored, name, live, standIn } = await start();
    await project.put({ "b.csv": `${HEADER}2,US,c@x,3\n` });
    for (const [at, [sql, cause]] of BINDING.entries()) {
      await execute(sql.replace("{}", name));
      expect(await refusal("run"), sql).toMatch(cause);
      if (at < 2) expect(await refusal("backfill"), sql).toMatch(cause);
      live().attached.length = standIn.account.inheritedTags.length = 0;
    }
    expect(await stored()).toEqual(["1,EU,a@x,1", "2,US,b@x,2"]);
  });

  it("stops an append whose new rows it would hide, and no other", async () => {
    const { project, execute, refusal, stored } = await start({});
    await execute(`ALTER ROW ACCESS POLICY eu SET BODY -> r IN ('EU', 'US');
      ALTER TABLE orders ADD ROW ACCESS POLICY eu ON (region); ALTER TABLE orders SET TAG pii = 'yes'`);
    await project.put({ "b.csv": `${HEADER}3,US,c@x,3\n` });
    await project.run();
    await project.put({ "c.csv": `${HEADER}4,JP,d@x,4\n` });
    expect(await refusal("run")).toMatch(/would hide or mask 1 new row/);
    expect(await stored()).toEqual(["1,EU,a@x,1", "2,US,b@x,2", "3,US,c@x,3"]);
  });

  it("stops a verification, and a rollback to a generation that it masks", async () => {
    const { project, execute, refusal, stored } = await start();
    await execute("ALTER TABLE orders MODIFY COLUMN email SET MASKING POLICY stars");
    await project.backfill();
    await execute(`${STARS} '***'`);
    const { code, stdout } = await project.cli("verify", "sales", "--json");
    expect([code, stdout]).toEqual([1, expect.stringContaining("masks the column")]);
    await execute("ALTER TABLE orders MODIFY COLUMN email UNSET MASKING POLICY");
    expect(await refusal("rollback")).toMatch(/masks the column "EMAIL"/);
    expect(await stored()).toEqual(["1,EU,a@x,1", "2,US,b@x,2"]);
  });
});
