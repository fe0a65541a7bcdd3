// The functions, classes and other definitions in a source file, found with tree-sitter.
import { extname } from 'node:path';
import type { Language, Node } from '@vscode/tree-sitter-wasm';
import { fromData, MlldError } from '../../vm/errors.ts';
import type { Definition } from '../../vm/host.ts';

const treeSitter: typeof import('@vscode/tree-sitter-wasm') = require('@vscode/tree-sitter-wasm');

/** For each kind of syntax node, the type of definition that it is. */
type Types = Readonly<Record<string, string>>;

const JAVASCRIPT: Types = {
  function_declaration: 'function',
  generator_function_declaration: 'function',
  class_declaration: 'class',
  abstract_class_declaration: 'class',
  method_definition: 'method',
  variable_declarator: 'variable',
  interface_declaration: 'interface',
  type_alias_declaration: 'type-alias',
  enum_declaration: 'enum',
  internal_module: 'module',
};

const GRAMMARS: readonly [grammar: string, extensions: string, Types][] = [
  ['javascript', '.js .jsx .mjs .cjs', JAVASCRIPT],
  ['typescript', '.ts .mts .cts', JAVASCRIPT],
  ['tsx', '.tsx', JAVASCRIPT],
  ['python', '.py .pyi', { function_definition: 'function', class_definition: 'class', assignment: 'variable' }],
  [
    'go',
    '.go',
    {
      function_declaration: 'function',
      method_declaration: 'method',
      type_spec: 'type-alias',
      type_alias: 'type-alias',
      const_spec: 'constant',
      var_spec: 'variable',
    },
  ],
  [
    'rust',
    '.rs',
    {
      function_item: 'function',
      struct_item: 'struct',
      enum_item: 'enum',
      trait_item: 'trait',
      type_item: 'type-alias',
      const_item: 'constant',
      static_item: 'variable',
      mod_item: 'module',
    },
  ],
  [
    'java',
    '.java',
    {
      class_declaration: 'class',
      record_declaration: 'class',
      interface_declaration: 'interface',
      enum_declaration: 'enum',
      method_declaration: 'method',
      constructor_declaration: 'constructor',
      variable_declarator: 'variable',
    },
  ],
  [
    'ruby',
    '.rb',
    { method: 'function', singleton_method: 'function', class: 'class', module: 'module', assignment: 'constant' },
  ],
];

/** Go says what a type is in a child of its definition. */
const GO_TYPES: Types = { struct_type: 'struct', interface_type: 'interface' };

/** Their members are definitions too. What a function or a variable holds is not. */
const HAS_MEMBERS = ['class', 'module', 'trait', 'interface', 'enum'];

/** Nodes that only wrap or list definitions, and so may be looked into. */
const CONTAINERS =
  /^(?:program|module|source_file|block|body_statement|statement_block|impl_item|singleton_class|.*(?:_body|_list|_declarations))$/;
const WRAPPERS =
  /^(?:export_statement|decorated_definition|expression_statement|ambient_declaration|(?:lexical|variable|field|type|const|var)_declaration)$/;

let ready: Promise<void> | undefined;
const languages = new Map<string, Promise<Language>>();

async function languageOf(grammar: string): Promise<Language> {
  await (ready ??= treeSitter.Parser.init());
  const file = require.resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${grammar}.wasm`);
  if (!languages.has(grammar)) languages.set(grammar, treeSitter.Language.load(file));
  return languages.get(grammar) as Promise<Language>;
}

const childrenOf = (node: Node): Node[] => node.namedChildren.filter((child) => child !== null);

/** The definition with its `export`, `const` or decorators, unless it shares them with others. */
function extentOf(node: Node): Node {
  const { parent } = node;
  const isShared = parent && childrenOf(parent).filter(({ type }) => type === node.type).length > 1;
  return parent && WRAPPERS.test(parent.type) && !isShared ? extentOf(parent) : node;
}

function identifiersIn(node: Node): string[] {
  const kinds = ['identifier', 'property_identifier', 'type_identifier', 'field_identifier', 'constant'];
  return [...new Set(node.descendantsOfType(kinds).map((identifier) => identifier?.text ?? ''))];
}

function* definitionsUnder(parent: Node, types: Types, owner: string | undefined): Generator<Definition> {
  for (const node of childrenOf(parent)) {
    const name = node.childForFieldName('name') ?? node.childForFieldName('left');
    const declared = name && /identifier|constant|scope_resolution/.test(name.type) ? types[node.type] : undefined;
    if (name && declared) {
      const isMethod = declared === 'function' && owner !== undefined && owner !== 'module';
      const type = isMethod
        ? 'method'
        : (node.type === 'type_spec' && GO_TYPES[node.childForFieldName('type')?.type ?? '']) || declared;
      const { text: code, startPosition } = extentOf(node);
      yield {
        name: name.text,
        type,
        line: startPosition.row + 1,
        code,
        isTopLevel: owner === undefined,
        uses: identifiersIn(node),
      };
      if (HAS_MEMBERS.includes(type)) yield* definitionsUnder(node, types, type);
    } else if (CONTAINERS.test(node.type) || WRAPPERS.test(node.type)) {
      yield* definitionsUnder(node, types, node.type === 'impl_item' ? 'class' : owner);
    }
  }
}

export async function definitionsIn(path: string, text: string): Promise<Definition[]> {
  const [grammar, , types] =
    GRAMMARS.find(([, extensions]) => extensions.split(' ').includes(extname(path).toLowerCase())) ?? [];
  if (!grammar || !types) {
    throw new MlldError('BAD_SELECTOR', `Cannot select definitions in ${fromData(path)}: its language is not known`, {
      hint: `Definition selectors read ${GRAMMARS.map(([, extensions]) => extensions).join(' ')}`,
    });
  }
  const language = await languageOf(grammar);
  const parser = new treeSitter.Parser();
  const tree = parser.setLanguage(language).parse(text);
  try {
    return tree ? [...definitionsUnder(tree.rootNode, types, undefined)] : [];
  } finally {
    tree?.delete();
    parser.delete();
  }
}
