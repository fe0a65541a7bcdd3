import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** An HTTP server on a free port of this machine, closed when the test ends. */
export async function loopbackServer(handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  onTestFinished(close);
  const { port } = server.address();
  return { port, url: `http://127.0.0.1:${port}`, close };
}
