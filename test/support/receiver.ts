import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import getPort from "get-port";
import { onTestFinished } from "vitest";

/** A webhook's receiver on loopback. It is down until `listen`. `answer` gives the status for a body. */
export async function createReceiver(answer = (_body) => 200) {
  const port = await getPort({ host: "127.0.0.1" });
  const requests = [];
  const server = createServer(async (request, response) => {
    const raw = await text(request);
    const body = JSON.parse(raw);
    const status = answer(body);
    requests.push({ raw, body, status, headers: request.headers });
    response.writeHead(status, { connection: "close" }).end();
  });
  onTestFinished(() => void server.close());
  return {
    url: `http://127.0.0.1:${port}/hook/T0PS3CRET`,
    requests,
    async listen() {
      await new Promise((resolve) => server.listen(port, "127.0.0.1", resolve));
      return this;
    },
    /** The bodies that it has accepted, or those of one event. */
    alerts: (event?: string) =>
      requests.filter(({ status, body }) => status === 200 && (!event || body.event === event)).map(({ body }) => body),
  };
}
