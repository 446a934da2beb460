// usage: serve.mjs DIRECTORY [PORT]
// Serves DIRECTORY on the loopback interface until it is interrupted.
import process from "node:process";
import { serveDirectory } from "./static-server.mjs";

// A browser keeps saved work by origin, so the default port is fixed.
const [directory = "", port = "8763"] = process.argv.slice(2);
try {
  const { url } = await serveDirectory(directory, Number(port));
  process.stdout.write(
    `Serving ${directory}. Open ${url} in a browser. Ctrl-C stops the server.\n`,
  );
} catch (error) {
  process.stderr.write(
    `Cannot serve on port ${port}: ${error instanceof Error ? error.message : error}\n` +
      "Choose another port, as in: ./bootstrap web 8080\n",
  );
  process.exitCode = 1;
}
