// Serves a directory on the loopback interface, as a static host would: with no special headers.
import { once } from "node:events";
import fs from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join, posix } from "node:path";

const CONTENT_TYPES = new Map([
  [".css", "text/css"],
  [".html", "text/html; charset=utf-8"],
  [".js", "text/javascript"],
  [".json", "application/json"],
  [".mjs", "text/javascript"],
  [".svg", "image/svg+xml"],
  [".wasm", "application/wasm"],
  [".woff2", "font/woff2"],
]);

/**
 * Starts to serve `directory` on `port`, or on a free port if it is 0. Rejects if the port is in use.
 * @param {string} directory
 * @param {number} port
 */
export async function serveDirectory(directory, port = 0) {
  const server = createServer(async (request, response) => {
    try {
      // Normalising an absolute path removes every `..` that would leave `directory`.
      const path = posix.normalize(`/${decodeURIComponent(request.url?.split("?")[0] ?? "")}`);
      const file = join(directory, path.endsWith("/") ? `${path}index.html` : path);
      const bytes = await fs.readFile(file);
      const type = CONTENT_TYPES.get(extname(file)) ?? "text/plain; charset=utf-8";
      response.writeHead(200, { "Content-Type": type, "Content-Length": bytes.length }).end(bytes);
    } catch {
      response.writeHead(404, { "Content-Type": "text/plain" }).end("Not found\n");
    }
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  return {
    url: `http://127.0.0.1:${address.port}/`,
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}
