// Packs the extension: `node editors/vscode/pack.mjs [FILE.vsix]`.
// A .vsix is a zip with two lists of its contents. Microsoft's packer, vsce, would add nearly 300 packages to every install.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { zipSync } from 'fflate';
import { build } from 'rolldown';
import { EMBEDDED_LANGUAGES, GRAMMARS } from './grammars.mjs';

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));
const read = (name) => readFileSync(pathOf(name), 'utf8');
const json = (value) => `${JSON.stringify(value, null, 2)}\n`;

const manifest = { ...JSON.parse(read('package.json')), version: JSON.parse(read('../../package.json')).version };
const { name, version, publisher, displayName, description, categories, engines, contributes } = manifest;

const { output } = await build({
  input: pathOf('extension.ts'),
  platform: 'node',
  external: ['vscode'],
  write: false,
  output: { format: 'cjs', minify: true, codeSplitting: false },
});

const files = { 'extension.cjs': output[0].code, 'README.md': read('README.md'), 'LICENSE.txt': read('../../LICENSE') };
for (const { configuration } of contributes.languages) {
  if (configuration) files[configuration.slice('./'.length)] = read(configuration);
}
contributes.grammars = Object.entries(GRAMMARS).map(([language, grammar]) => {
  const path = `syntaxes/${language}.tmLanguage.json`;
  files[path] = json(grammar);
  return { language, scopeName: grammar.scopeName, path: `./${path}`, embeddedLanguages: EMBEDDED_LANGUAGES };
});
files['package.json'] = json(manifest);

const asset = (type, path) =>
  `<Asset Type="Microsoft.VisualStudio.${type}" Path="extension/${path}" Addressable="true"/>`;

const archive = {
  'extension.vsixmanifest': `<?xml version="1.0" encoding="utf-8"?>
<PackageManifest Version="2.0.0" xmlns="http://schemas.microsoft.com/developer/vsx-schema/2011">
  <Metadata>
    <Identity Language="en-US" Id="${name}" Version="${version}" Publisher="${publisher}"/>
    <DisplayName>${displayName}</DisplayName>
    <Description xml:space="preserve">${description}</Description>
    <Categories>${categories}</Categories>
    <Properties><Property Id="Microsoft.VisualStudio.Code.Engine" Value="${engines.vscode}"/></Properties>
    <License>extension/LICENSE.txt</License>
  </Metadata>
  <Installation><InstallationTarget Id="Microsoft.VisualStudio.Code"/></Installation>
  <Dependencies/>
  <Assets>
    ${asset('Code.Manifest', 'package.json')}
    ${asset('Services.Content.Details', 'README.md')}
    ${asset('Services.Content.License', 'LICENSE.txt')}
  </Assets>
</PackageManifest>
`,
  '[Content_Types].xml': `<?xml version="1.0" encoding="utf-8"?>
<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">
  <Default Extension=".cjs" ContentType="application/javascript"/>
  <Default Extension=".json" ContentType="application/json"/>
  <Default Extension=".md" ContentType="text/markdown"/>
  <Default Extension=".txt" ContentType="text/plain"/>
  <Default Extension=".vsixmanifest" ContentType="text/xml"/>
</Types>
`,
  ...Object.fromEntries(Object.entries(files).map(([path, text]) => [`extension/${path}`, text])),
};

const target = process.argv[2] ?? `${name}-${version}.vsix`;
const entries = Object.entries(archive).map(([path, text]) => [path, Buffer.from(text)]);
writeFileSync(target, zipSync(Object.fromEntries(entries)));
console.log(target);
