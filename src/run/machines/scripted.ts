// The scripted world of a test: a model, tools and hooks that answer as the case says.
import { mappingIn } from '../../../compiler/mklang/machine.ts';
import { jsonOf, Mapping, type Yaml } from '../../../compiler/mklang/yaml.ts';
import {
  type EffectKind,
  type Hook,
  type Host,
  type Imported,
  jsonText,
  type Labelled,
  MlldError,
  type Reply,
  type Request,
  readJson,
  type Setup,
  type Tool,
  textForm,
  unlabelled,
} from '../../../vm/index.ts';

const MODEL = 'm';

const SETUP: Setup = {
  provider: {
    name: 'scripted',
    api: 'openai',
    url: '',
    keyVariable: '',
    tiers: { fast: MODEL, balanced: MODEL, reasoning: MODEL },
    params: {},
    judge: null,
  },
  noul: null,
  search: null,
  files: { workspace: null, isOn: false, canWrite: false },
};

export const valueIn = (yaml: Yaml): Labelled => unlabelled(readJson(jsonOf(yaml)));

const textOf = (yaml: Yaml): string =>
  Array.isArray(yaml) ? jsonText(valueIn(yaml).value) : textForm(valueIn(yaml).value);

/** Gives the entries in turn, and then the last again. */
function inTurn(script: Yaml): () => Yaml | undefined {
  const entries = Array.isArray(script) ? script : [script];
  let used = 0;
  return () => entries[Math.min(used++, entries.length - 1)];
}

function matching(script: Mapping, text: string, what: string): string {
  const key = [...script.keys()].find((each) => text.includes(each));
  if (key !== undefined) return textOf(script.get(key) as Yaml);
  throw new MlldError('UNSCRIPTED', `no key of ${what} occurs in ${JSON.stringify(text.slice(0, 200))}`);
}

export function scriptedTools(tools: Mapping): Map<string, Tool> {
  const toolOf = (name: string, script: Yaml): Tool => {
    const next = inTurn(script);
    return {
      call(_, { value }) {
        return unlabelled(
          script instanceof Mapping ? matching(script, jsonText(value), `tools.${name}`) : textOf(next() ?? ''),
        );
      },
    };
  };
  return new Map(Array.from(tools, ([name, script]) => [name, toolOf(name, script)]));
}

export function scriptedHooks(hooks: Mapping): Map<string, Hook> {
  const hookOf =
    (next: () => Yaml | undefined): Hook =>
    () =>
      unlabelled(next() === true);
  return new Map(Array.from(hooks, ([name, script]) => [name, hookOf(inTurn(script))]));
}

export class ScriptedHost implements Host {
  private readonly llm: Mapping;
  private readonly nextVerdict: () => Yaml | undefined;
  private produced = 0;

  constructor(
    testCase: Mapping,
    private readonly find: (request: Request<'import'>) => Imported,
  ) {
    this.llm = mappingIn(testCase, 'llm');
    this.nextVerdict = inTurn(this.llm.get('judge') ?? []);
  }

  request<Kind extends EffectKind>(request: Request<Kind>): Reply<Kind> {
    return this.answer(request as Request) as Reply<Kind>;
  }

  private answer(request: Request): Reply {
    switch (request.kind) {
      case 'import':
        return this.find(request);
      case 'labels':
        return [];
      case 'machineSetup':
        return SETUP;
      case 'model':
        return this.complete(request);
      default:
        throw new Error(`a test has no answer to a '${request.kind}' request`);
    }
  }

  private complete({ messages, conditions = null }: Request<'model'>): Reply<'model'> {
    const [inputTokens, outputTokens] = ((conditions === null && this.llm.get('tokens')) || [0, 0]) as number[];
    const text = conditions === null ? this.produce(messages[0].content as string) : this.judge(conditions);
    return {
      text,
      thinking: 'thought',
      model: MODEL,
      stopReason: null,
      isCutShort: false,
      usage: { inputTokens, outputTokens },
    };
  }

  private produce(prompt: string): string {
    const script = this.llm.get('produce') ?? [];
    if (script instanceof Mapping) return matching(script, prompt, 'llm.produce');
    return textOf((script as Yaml[])[this.produced++] ?? 'ok');
  }

  /** A script counts conditions from 0, and a model from 1. */
  private judge(conditions: number): string {
    const verdict = this.nextVerdict() ?? conditions - 1;
    if (verdict === 'unparseable') return verdict;
    return `{"choice": ${(verdict === 'none' ? conditions : Number(verdict)) + 1}}`;
  }
}
