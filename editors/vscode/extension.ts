// The VS Code extension. It only starts `mlld language-server`, so the editor checks with the mlld that runs the scripts.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { commands, type ExtensionContext, window, workspace } from 'vscode';
import { LanguageClient } from 'vscode-languageclient/node';
import manifest from './package.json' with { type: 'json' };

const SETTINGS = 'mlldLanguageServer';

let client: LanguageClient | undefined;

function findCommand(): string {
  const folders = workspace.isTrusted ? (workspace.workspaceFolders ?? []) : [];
  const installed = folders.map(({ uri }) => join(uri.fsPath, 'node_modules/.bin/mlld')).find(existsSync);
  return workspace.getConfiguration(SETTINGS).get<string>('command') || (installed ?? 'mlld');
}

export async function deactivate(): Promise<void> {
  if (client?.isRunning()) await client.dispose();
}

async function restart(): Promise<void> {
  await deactivate();
  const command = findCommand();
  const documentSelector = manifest.contributes.languages.flatMap(({ id }) =>
    ['file', 'untitled'].map((scheme) => ({ language: id, scheme })),
  );
  client = new LanguageClient(SETTINGS, 'mlld', { command, args: ['language-server'] }, { documentSelector });
  await client.start().catch(() => {
    window.showErrorMessage(`Cannot start ${command}. Run "npm install -g mlld-vm", or set ${SETTINGS}.command.`);
  });
}

export async function activate({ subscriptions }: ExtensionContext): Promise<void> {
  subscriptions.push(
    commands.registerCommand('mlld.restart', restart),
    workspace.onDidGrantWorkspaceTrust(restart),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration(SETTINGS) && restart()),
  );
  await restart();
}
