// The project that a program belongs to, which every run must know: its configuration may hold a policy.
import { dirname } from 'node:path';
import { findProjectRoot } from '../host/files.ts';
import { type Config, readConfig } from './config.ts';
import type { Program } from './program.ts';

/** A server may run one program thousands of times a second, and finding the project costs more than such a run. */
const FRESH_MS = 1000;

interface Project {
  root: string;
  config: Config;
  readAt: number;
}

const projects = new WeakMap<Program, Project>();

export function projectOf(program: Program, chosenRoot?: string): Project {
  const known = projects.get(program);
  const readAt = Date.now();
  if (known && Math.abs(readAt - known.readAt) < FRESH_MS && (chosenRoot ?? known.root) === known.root) return known;
  const root = chosenRoot ?? findProjectRoot(dirname(program.path));
  const project = { root, config: readConfig(root), readAt };
  projects.set(program, project);
  return project;
}
