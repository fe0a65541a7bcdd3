// Lua on fengari. As a command, it runs a file and prints what it returns.
const { lua, lauxlib, lualib, to_luastring } = require('fengari');

const state = lauxlib.luaL_newstate();
lualib.luaL_openlibs(state);

/** Takes source text or bytecode, and leaves its function alone on the stack. */
function load(chunk) {
  const bytes = typeof chunk === 'string' ? to_luastring(chunk) : chunk;
  lua.lua_settop(state, 0);
  if (lauxlib.luaL_loadbuffer(state, bytes, bytes.length, to_luastring('bench')) !== lua.LUA_OK) {
    throw new Error(lua.lua_tojsstring(state, -1));
  }
}

/** Calls the function that was last loaded. */
function call() {
  lua.lua_settop(state, 1);
  lua.lua_pushvalue(state, 1);
  const status = lua.lua_pcall(state, 0, 1, 0);
  const result = lua.lua_tojsstring(state, -1);
  if (status !== lua.LUA_OK) throw new Error(result);
  return result;
}

function bytecodeOf(source) {
  load(source);
  const pieces = [];
  const collect = (_, bytes, size) => {
    pieces.push(Buffer.from(bytes.subarray(0, size)));
    return 0;
  };
  lua.lua_dump(state, collect, null, false);
  return new Uint8Array(Buffer.concat(pieces));
}

module.exports = { load, call, bytecodeOf };

if (require.main === module) {
  load(require('node:fs').readFileSync(process.argv[2], 'utf8'));
  console.log(call());
}
