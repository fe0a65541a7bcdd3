// An editor's side of the Language Server Protocol, talking to the built command.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { onTestFinished } from 'vitest';
import { createProtocolConnection } from 'vscode-languageserver/node';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { until } from './batch.ts';
import { environmentIn, MLLD } from './command.ts';
import { project } from './project.ts';

/** Marks the cursor in a document's text. */
const CURSOR = '¦';

export async function editor(files = {}, words = ['language-server']) {
  const folder = project({ 'package.json': '{}', ...files });
  const child = spawn(process.execPath, [MLLD, ...words], { cwd: folder, env: environmentIn(folder) });
  const connection = createProtocolConnection(child.stdout, child.stdin);
  const published = new Map();
  const registered = [];
  connection.onNotification('textDocument/publishDiagnostics', (params) => published.set(params.uri, params));
  connection.onRequest('client/registerCapability', ({ registrations }) => void registered.push(...registrations));
  connection.listen();
  onTestFinished(() => {
    connection.dispose();
    child.kill();
  });
  const uriOf = (name) => (name.startsWith('untitled:') ? name : pathToFileURL(join(folder, name)).href);
  const { capabilities } = await connection.sendRequest('initialize', {
    processId: process.pid,
    workspaceFolders: [{ name: 'project', uri: uriOf('') }],
    capabilities: { workspace: { didChangeWatchedFiles: { dynamicRegistration: true } } },
  });
  await connection.sendNotification('initialized', {});

  function notify(method, params) {
    published.clear();
    return connection.sendNotification(method, params);
  }

  async function open(marked, name = 'main.mld', languageId = 'mlld') {
    const uri = uriOf(name);
    const text = marked.replace(CURSOR, '');
    const document = TextDocument.create(uri, languageId, 1, text);
    const cursor = document.positionAt(marked.indexOf(CURSOR));
    await notify('textDocument/didOpen', { textDocument: { uri, languageId, version: 1, text } });
    return {
      uri,
      textIn: (range) => document.getText(range),
      positionAt: (offset) => document.positionAt(offset),
      ask: (method, position = cursor) =>
        connection.sendRequest(`textDocument/${method}`, { textDocument: { uri }, position }),
      diagnostics: async () => (await until(() => published.get(uri))).diagnostics,
      close: () => notify('textDocument/didClose', { textDocument: { uri } }),
      replace(old, text) {
        const start = document.getText().lastIndexOf(old);
        const range = { start: document.positionAt(start), end: document.positionAt(start + old.length) };
        const { version } = TextDocument.update(document, [{ range, text }], document.version + 1);
        return notify('textDocument/didChange', { textDocument: { uri, version }, contentChanges: [{ range, text }] });
      },
    };
  }

  const status = async () => (await once(child, 'exit'))[0];
  return { folder, child, connection, capabilities, registered, uriOf, notify, open, status };
}
