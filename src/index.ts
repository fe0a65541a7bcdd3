// The SDK. docs/sdk.md is its manual.
export { MlldError } from '../vm/errors.ts';
export * from './sdk/analysis.ts';
export { ExecuteError, type FormatOptions, formatError, TimeoutError } from './sdk/errors.ts';
export type * from './sdk/files/file-system.ts';
export { NodeFileSystem } from './sdk/files/node-file-system.ts';
export { type Change, type Patch, VirtualFS } from './sdk/files/virtual-fs.ts';
export { StreamExecution } from './sdk/handle.ts';
export type * from './sdk/options.ts';
export type * from './sdk/results.ts';
export { compile, compileFile, execute, Program, processMlld } from './sdk/running.ts';
export * from './sdk/signing.ts';
