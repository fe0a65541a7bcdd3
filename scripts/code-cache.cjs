// Runs the scripts of warm-up/, and stores V8's compiled code for each piece that they load.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { cpSync, mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { cacheSuffix, main, pieces } = require('../dist/mlld.cjs');

/** Every run reads the core's cache, so that holds only what the first of these needs. */
const SCRIPTS = ['basics.mld', 'guarded.mld', 'models.mld'];

async function warmUp() {
  const folder = mkdtempSync(join(tmpdir(), 'mlld-build-'));
  cpSync(join(__dirname, 'warm-up'), folder, { recursive: true });
  writeFileSync(join(folder, 'mlld-config.json'), '{}');
  const server = spawn(process.execPath, [join(__dirname, '../bench/model-server.mjs')]);
  const address = String(await once(server.stdout, 'data')).trim();
  // Nothing that the builder has set may reach these runs, such as a key or a proxy.
  process.env = {
    PATH: process.env.PATH,
    HOME: folder,
    MLLD_CACHE_DIR: join(folder, 'cache'),
    OPENAI_BASE_URL: address,
  };
  const statuses = [];
  const stored = new Set();
  for (const file of SCRIPTS.map((name) => join(folder, name))) {
    // Once to compile it, and once from the cache.
    statuses.push(await main([file]), await main([file]));
    for (const [name, { script }] of pieces) {
      if (!stored.has(name) || !name.startsWith('./core-'))
        writeFileSync(join(__dirname, '../dist', name + cacheSuffix), script.createCachedData());
      stored.add(name);
    }
  }
  rmSync(folder, { recursive: true });
  process.exit(Math.max(...statuses));
}

warmUp();
