import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { loopbackServer } from './loopback.ts';

export const TOKEN = 'ghp_example';
export const REGISTRY = 'mlld-lang/registry';

const GIT_ENV = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_ALLOW_PROTOCOL: 'file',
  GIT_AUTHOR_NAME: 'Test',
  GIT_AUTHOR_EMAIL: 'test@example.com',
  GIT_COMMITTER_NAME: 'Test',
  GIT_COMMITTER_EMAIL: 'test@example.com',
};

export const git = (cwd, ...words) =>
  execFileSync('git', words, { cwd, env: { ...process.env, ...GIT_ENV }, encoding: 'utf8', stdio: 'pipe' });

const shaOf = (data) => createHash('sha1').update(JSON.stringify(data)).digest('hex');

/** The index that a registry's repository builds from its files. */
function indexOf(files) {
  const modules = {};
  for (const folder of Object.keys(files).flatMap((path) => /^(.*)\/tags\.json$/.exec(path)?.[1] ?? [])) {
    const read = (name) => JSON.parse(files[`${folder}/${name}.json`]);
    const availableVersions = Object.keys(files).flatMap(
      (path) => new RegExp(`^${folder}/(\\d.*)\\.json$`).exec(path)?.[1] ?? [],
    );
    const tags = read('tags');
    modules[folder.replace('modules/', '@')] = { ...read('metadata'), ...read(tags.latest), tags, availableVersions };
  }
  return JSON.stringify({ version: '2.0', modules });
}

/**
 * A stand-in on loopback for GitHub's API (under /api), its files (/raw) and the registry's API (/registry), where
 * `alice` is logged in and belongs to `acme`. `repositories` maps a name to `{ private, bare }`, a local bare repository.
 */
export async function github() {
  const objects = new Map();
  const store = (data) => objects.set(shaOf(data), data) && shaOf(data);
  const refs = new Map([[`${REGISTRY}:main`, store({ tree: store({ 'README.md': 'The registry' }), parents: [] })]]);
  const filesAt = (ref) => objects.get(objects.get(refs.get(ref)).tree);
  const state = {
    repositories: {},
    pulls: [],
    gists: [],
    posted: [],
    changes: [],
    mayPush: false,
    isForkReady: true,
    refusals: {},
  };
  const repository = (name, rest) => ({
    full_name: name,
    owner: { login: name.split('/')[0] },
    default_branch: 'main',
    ...rest,
  });
  const inBare = (name, ...words) => {
    try {
      return git(state.repositories[name].bare, ...words);
    } catch {
      return undefined;
    }
  };
  const writable = (name) => name.startsWith('alice/') || state.mayPush;

  const REPO = '/api/repos/([^/]+/[^/]+)';
  /** Each gives the reply, or undefined for 404, or a status. */
  const routes = {
    'GET /api/user': () => ({ login: 'alice', id: 7 }),
    'GET /api/user/memberships/orgs/(.+)': ([org]) =>
      ({ acme: { state: 'active' }, invited: { state: 'pending' } })[org],
    'POST /api/gists': (_, gist) => {
      const raw = (name) => [name, { raw_url: `${url}/gist/${state.gists.length}/${name}` }];
      const files = Object.fromEntries(Object.keys(gist.files).map(raw));
      state.gists.push(gist);
      return { files };
    },
    [`GET ${REPO}`]: ([name]) =>
      name === REGISTRY
        ? repository(name, { private: false, permissions: { push: state.mayPush } })
        : state.repositories[name] && repository(name, { private: Boolean(state.repositories[name].private) }),
    [`POST ${REPO}/forks`]: () => repository('alice/registry-1'),
    [`GET ${REPO}/git/ref/heads/(.+)`]: ([name, branch]) => {
      if (name === 'alice/registry-1' && branch === 'main') {
        if (state.isForkReady) return { object: { sha: refs.get(`${REGISTRY}:main`) } };
        state.isForkReady = true;
        return 409;
      }
      return refs.has(`${name}:${branch}`) ? { object: { sha: refs.get(`${name}:${branch}`) } } : undefined;
    },
    [`GET ${REPO}/git/commits/(.+)`]: ([name, sha]) =>
      name === REGISTRY ? { tree: { sha: objects.get(sha).tree } } : inBare(name, 'cat-file', 'commit', sha) && { sha },
    [`POST ${REPO}/git/trees`]: ([name], { base_tree, tree }) =>
      writable(name)
        ? {
            sha: store({
              ...objects.get(base_tree),
              ...Object.fromEntries(tree.map((each) => [each.path, each.content])),
            }),
          }
        : undefined,
    [`POST ${REPO}/git/commits`]: (_, commit) => ({ sha: store(commit) }),
    [`POST ${REPO}/git/refs`]: ([name], { ref, sha }) => {
      const key = `${name}:${ref.replace('refs/heads/', '')}`;
      return refs.has(key) ? 422 : refs.set(key, sha) && { ref };
    },
    [`PATCH ${REPO}/git/refs/heads/(.+)`]: ([name, branch], { sha, force }) =>
      force ? refs.set(`${name}:${branch}`, sha) && {} : 422,
    [`GET ${REPO}/contents/(.+)`]: ([name, path], _, query) => {
      const object = `${query.get('ref') ?? 'main'}:${path}`;
      if (name !== REGISTRY)
        return inBare(name, 'cat-file', '-t', object) === 'tree\n' ? [] : inBare(name, 'cat-file', 'blob', object);
      const content = filesAt(`${name}:${query.get('ref')}`)[path];
      return (
        content && { encoding: 'base64', content: Buffer.from(content).toString('base64').replace(/.{60}/g, '$&\n') }
      );
    },
    [`GET ${REPO}/pulls`]: (_, __, query) =>
      state.pulls.filter(({ head, isMerged }) => !isMerged && head === query.get('head')),
    [`POST ${REPO}/pulls`]: (_, pull) => {
      const ref = pull.head.replace(/^alice:/, 'alice/registry-1:').replace(/^mlld-lang:/, `${REGISTRY}:`);
      state.pulls.push({ ...pull, ref, files: filesAt(ref), html_url: `${url}/pull/${state.pulls.length + 1}` });
      return state.pulls.at(-1);
    },
    'POST /registry/api/publish': (_, release) => state.posted.push(release) && { success: true },
    'GET /gist/(\\d+)/(.+)': ([id, name]) => state.gists[id].files[name].content,
    [`GET /raw/${REGISTRY}/main/(.+)`]: ([path]) => {
      const files = filesAt(`${REGISTRY}:main`);
      return path === 'modules.json' ? indexOf(files) : files[path];
    },
    'GET /raw/([^/]+/[^/]+)/([^/]+)/(.+)': ([name, commit, path], _, __, isLoggedIn) =>
      isLoggedIn || !state.repositories[name]?.private
        ? inBare(name, 'cat-file', 'blob', `${commit}:${path}`)
        : undefined,
  };

  const { url } = await loopbackServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, url);
    const line = `${request.method} ${decodeURIComponent(pathname)}`;
    const body = await text(request);
    const isLoggedIn = request.headers.authorization?.endsWith(` ${TOKEN}`);
    const isOpen = request.method === 'GET' && !line.includes('/api/user') && !request.headers.authorization;
    const [pattern, route] = Object.entries(routes).find(([each]) => new RegExp(`^${each}$`).test(line)) ?? [];
    if (request.method !== 'GET') state.changes.push(line);
    const answer = () =>
      route?.(new RegExp(`^${pattern}$`).exec(line).slice(1), body && JSON.parse(body), searchParams, isLoggedIn);
    const reply = state.refusals[line] ?? (isLoggedIn || isOpen ? (answer() ?? 404) : 401);
    if (typeof reply === 'number') response.writeHead(reply).end(JSON.stringify({ message: `Refused with ${reply}` }));
    else
      response
        .writeHead(request.method === 'POST' ? 201 : 200)
        .end(typeof reply === 'string' ? reply : JSON.stringify(reply));
  });

  return Object.assign(state, {
    url,
    env: {
      ...GIT_ENV,
      MLLD_GITHUB_API_URL: `${url}/api`,
      MLLD_GITHUB_RAW_URL: `${url}/raw`,
      MLLD_REGISTRY_URL: '',
      MLLD_REGISTRY_API_URL: `${url}/registry`,
    },
    /** The file that `mlld auth login` would leave. */
    login: { '.home/.llm/auth.json': JSON.stringify({ user: 'alice', token: TOKEN, api: `${url}/api` }) },
    merge() {
      const pull = state.pulls.at(-1);
      pull.isMerged = true;
      refs.set(`${REGISTRY}:main`, refs.get(pull.ref));
    },
  });
}
