import { spawnSync } from 'node:child_process';

/** A process that has ended, but that nobody has waited for, is not running. */
export function isRunning(pid) {
  return /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)]).stdout);
}
