# The grammar of one statement. The token layer has already settled every ambiguity, so there is exactly one parse.
#
# Capitals are classes of tokens. NODE is anything scanned whole: a literal, a template, a load, a raw block.
# BLOCK, ARMS, INDEX and STAGES are the meanings of `[`, and ARGS and CAP of `(`. END closes the action of an arrow.
# Some rules are spelled out, and not written with `:?`, so that the next token is enough to choose between them.
# Lists are left-recursive and linked; `listed` turns one into an array once its closing mark is seen.

@{%
import { literal, node } from '../ast.ts';
import * as build from './build.ts';
const { first, link, listed } = build;
const second = ([, value]) => value;
%}

# Naming a lexer makes nearley match whole tokens. earley.ts supplies the real one.
@lexer undefined
@starts Statement_Value_TemplateSuffix_Braces

Statement ->
    Value                                      {% first %}
  | If                                         {% first %}
  | Exe                                        {% first %}
  | Import                                     {% first %}
  | Security                                   {% first %}
  | "checkpoint" "NODE" Options:?              {% ([t, name, options]) => node('checkpoint', t, { name: name.value, options: options?.entries ?? [] }) %}
  | "STATEMENT"                                {% ([t]) => t.value %}
  | "var" Labels "VAR" "OPTIONAL":? "=" Value  {% ([, labels, name, , , value]) => node('var', name, { name: name.value, labels, value }) %}
  | "shelf" "VAR" "=" "NODE"                   {% ([, name, , slots]) => node('var', name, { name: name.value, labels: [], value: slots.value }) %}
  | "let" "VAR" "=" Value                      {% ([, name, , value]) => node('let', name, { name: name.value, value }) %}
  | "let" "VAR" "+=" Value                     {% ([, name, , value]) => node('append', name, { name: name.value, value }) %}
  | "VAR" "+=" Value                           {% ([name, , value]) => node('append', name, { name: name.value, value }) %}
  | "stream" Exe                               {% ([t, exe]) => ({ ...exe, body: build.streamed(t, exe.body) }) %}
  | "export" Names                             {% ([t, names]) => node('export', t, { names }) %}
  | "needs" Object                             {% ([t, value]) => node('needs', t, { value }) %}
  | "show" Value                               {% ([t, value]) => node('show', t, { value }) %}
  | "log" Value:?                              {% ([t, value]) => node('show', t, { value: value ?? literal(t, ''), isLog: true }) %}
  | Write Value:? "to" Postfix Format:?        {% ([t, value, , target, format]) => build.write(t, value, target, format) %}
  | Write Postfix "NODE"                       {% ([t, value, path]) => build.write(t, value, path.value) %}
  | Write "NODE"                               {% ([t, path]) => build.write(t, null, path.value) %}
  | "RETURN" Value:?                           {% ([t, value]) => node('return', t, { value: value ?? undefined }) %}
  | "REPLY" Value                              {% ([t, value]) => node('reply', t, { value, returns: t.value }) %}
  | "bail" Value:?                             {% ([t, value]) => node('bail', t, { value: value ?? undefined }) %}
  | "RETURN":? Signal Value:?                  {% ([, t, value]) => node('signal', t, { signal: t.type, value: value ?? undefined }) %}
  | "RETURN":? "skip"                          {% ([, t]) => node('signal', t, { signal: 'skip' }) %}
  | While                                      {% ([stage]) => node('pipeline', stage, { source: literal(stage, null), stages: [[stage]] }) %}

Write  -> "output" {% first %} | "append" {% first %}
Signal -> "done" {% first %} | "continue" {% first %} | "retry" {% first %}
Options -> "with" Object {% second %}
Format -> "as" "WORD" {% second %}

Labels ->
    null                                       {% () => [] %}
  | Labels "WORD" ",":?                        {% ([labels, label]) => [...labels, label.value] %}

If -> "if" Expression Block ("else" (Block | If) {% ([, [no]]) => no %}):?
                                               {% ([t, test, yes, no]) => node('if', t, { test, yes, no: no ?? undefined }) %}

Exe -> "exe" Labels "VAR" Parameters:? "=" Body
                                               {% ([, labels, name, params, , body]) => node('exe', name, { name: name.value, labels, params: params ?? [], body }) %}
Body ->
    Value                                      {% first %}
  | "template" "NODE" Options:?
                                               {% ([t, path, options]) => build.withOptions(node('templateFile', t, { path: path.value }), options) %}
Parameters -> "ARGS" (ParameterList ",":? {% first %}):? ")"  {% ([, list]) => listed(list) %}
ParameterList -> Parameter {% link %} | ParameterList "," Parameter {% link %}
Parameter -> Name (":" "WORD" {% second %}):?  {% ([name, type]) => ({ name: name.value, type: type?.value ?? null }) %}
Name -> "WORD" {% first %} | "VAR" {% first %}

# Security

Security ->
    ("guard" | "hook") Name:+ Arguments:? "=" Value
                                               {% ([[t], words, args, , body]) => node('guard', t, { role: t.type, words: words.map(build.written), prefix: args?.[0], body }) %}
  | ("policy" | "auth") "VAR" "=" Value        {% ([[t], name, , value]) => node(t.type, name, { name: name.value, value }) %}
  | "profiles" Object                          {% ([t, value]) => node('profiles', t, { value }) %}
  | "sign" "VAR" ("WORD" "NODE" {% second %}):? ("with" "WORD"):?
                                               {% ([t, name, by]) => node('sign', t, { name: name.value, by: by?.value }) %}
  | "verify" "VAR"                             {% ([t, name]) => node('sign', t, { name: name.value, isVerify: true }) %}
  | "file" Postfix "=" Value                   {% ([t, target, , value]) => node('file', t, { form: 'file', target, value }) %}
  | "files" Postfix "=" Value                  {% ([t, target, , value]) => node('file', t, { form: 'files', target, value }) %}
  | "files" Postfix "=" "git" Postfix GitOption:*
                                               {% ([t, target, , , url, options]) => build.gitFiles(t, target, url, options) %}
  | Returning Decision Value:?                 {% ([, t, value]) => build.verdict(t, value) %}
  | Returning "allow" Options                  {% ([, t, options]) => node('verdict', t, { action: 'allow', options }) %}
Returning -> "RETURN":?
Decision -> "allow" {% first %} | "deny" {% first %} | "resume" {% first %} | "env" {% first %}
GitOption -> "WORD" ":" ("NODE" | "WORD" | "VAR")  {% ([key, , [value]]) => build.gitOption(key, value) %}

# Imports

Import -> "import" ImportWords ImportForm Options:?  {% build.importOf %}
ImportWords ->
    null                                       {% () => [] %}
  | ImportWords "WORD" Arguments:? ",":?       {% ([words, word, args]) => [...words, { name: word.value, args, at: word.at }] %}
ImportForm ->
    Names "from" Source                        {% ([names, , source]) => ({ ...source, names }) %}
  | "VAR" "from" Source                        {% ([name, , source]) => ({ ...source, names: [build.whole(name)] }) %}
  | "from" Source Alias:?                      {% ([, source, alias]) => ({ ...source, ...alias }) %}
  | Place Alias:?                              {% ([source, alias]) => ({ source, ...alias }) %}
Alias  -> "as" Name Parameters:?               {% ([, name, params]) => ({ names: [build.whole(name)], params: params ?? undefined }) %}
Source -> "WORD":? Place                       {% ([via, source]) => ({ via: via?.value, source }) %}
Place ->
    "NODE"                                     {% ([t]) => t.value %}
  | "VAR"                                      {% ([t]) => node('word', t, { name: `@${t.value}` }) %}
  | "REFERENCE"                                {% ([t]) => node('word', t, { name: t.value }) %}
Names -> "{" (NameList ",":? {% first %}):? "}"  {% ([, list]) => listed(list) %}
NameList -> Renamed {% link %} | NameList "," Renamed {% link %}
Renamed -> (Name | "*") ("as" "VAR" {% second %}):?
                                               {% ([[name], alias]) => ({ name: name.value ?? null, alias: (alias ?? name).value ?? '*', at: name.at }) %}

# Values. `try` binds loosest, then the tails: pipelines and `with`.

Value ->
    Piped                                      {% first %}
  | "try" Value                                {% ([t, value]) => node('try', t, { value }) %}
  | "LABELS" Value                             {% ([t, value]) => node('relabel', t, { change: t.value, value }) %}

Piped ->
    Expression                                 {% first %}
  | "NOTHING" "|" Group                        {% ([t, , group]) => node('pipeline', t, { stages: [group] }) %}
  | "run" "NOTHING" "|" Group                  {% ([t, , , group]) => node('pipeline', t, { stages: [group], isRun: true }) %}
  | Piped "|" Group                            {% ([value, , group]) => build.piped(value, [group]) %}
  | Piped "CAP" Items ")"                      {% ([value, , items]) => build.paced(value, listed(items)) %}
  | Piped "with" Object                        {% ([value, , options]) => build.withOptions(value, options) %}
  | Piped "using" "NODE"                       {% ([value, t, use]) => node('with', value, { value, options: [{ key: literal(t, 'using'), value: use.value }] }) %}
  | Piped "pipeline" StageList                 {% ([value, , stages]) => build.piped(value, stages) %}
  | Piped "as" "NODE"                          {% ([value, t, template]) => node('rename', t, { value, template: template.value }) %}
  | Piped "COERCE" Postfix                     {% ([value, t, record]) => node('coerce', t, { value, record, isArrow: t.value === '=>' }) %}

Group ->
    Stage                                      {% ([stage]) => [stage] %}
  | Group "||" Stage                           {% ([group, , stage]) => [...group, stage] %}
Stage ->
    Postfix                                    {% first %}
  | While                                      {% first %}
  | "stream" Postfix                           {% ([t, value]) => build.streamed(t, value) %}
  | ("show" | "log") Postfix:?                 {% ([[t], value]) => node('show', t, { value: value ?? undefined, isLog: t.type === 'log' }) %}
  | Write Postfix:? "to" Postfix Format:?      {% ([t, value, , target, format]) => build.write(t, value, target, format) %}
  | Write "NODE"                               {% ([t, path]) => build.write(t, null, path.value) %}
While -> "while" Arguments Postfix             {% ([t, args, value]) => node('while', t, { args, value }) %}
StageList -> "STAGES" (StageItems ",":? {% first %}):? "]"  {% ([, list]) => listed(list) %}
StageItems -> StageItem {% link %} | StageItems "," StageItem {% link %}
StageItem -> Group {% first %} | StageList {% ([stages]) => stages.flat() %}

Expression ->
    Binary                                     {% first %}
  | Binary "?" Value ":" Expression            {% ([test, t, yes, , no]) => node('ternary', t, { test, yes, no }) %}

# One level here: `build.binary` nests by the table of precedence.
Binary ->
    Unary                                      {% first %}
  | Binary "OPERATOR" Unary                    {% ([left, operator, right]) => build.binary(left, operator, right) %}

Unary ->
    Postfix                                    {% first %}
  | "!" Unary                                  {% ([t, value]) => node('not', t, { value }) %}
  | "-" Unary                                  {% ([t, right]) => node('group', t, { value: node('binary', t, { operator: '-', left: literal(t, 0), right }) }) %}
  | "stream" Unary                             {% ([t, value]) => build.streamed(t, value) %}
  | Prefix Unary                               {% ([t, value]) => node(t.type, t, { value }) %}
Prefix -> "run" {% first %} | "new" {% first %} | "foreach" {% first %} | "mcp" {% first %}

Postfix ->
    Primary                                    {% first %}
  | Postfix Suffix                             {% ([target, suffix]) => build.withSuffix(target, suffix) %}

Suffix ->
    "FIELD"                                    {% ([t]) => (target) => node('field', t, { target, name: t.value }) %}
  | "OPTIONAL"                                 {% ([t]) => (value) => node('optional', value, { value }) %}
  | Arguments                                  {% ([args]) => (target) => node('call', target, { target, args }) %}
  | "INDEX" Value "]"                          {% ([t, index]) => (target) => node('index', t, { target, index: build.bareText(index) }) %}
  | "INDEX" Binary:? ":" Binary:? "]"          {% ([t, from, , to]) => (target) => node('slice', t, { target, from: from ?? undefined, to: to ?? undefined }) %}
  | "INDEX" "*" "]"                            {% ([t]) => (target) => build.projection(t, target) %}
  | "INDEX" "FILTER" Binary "]"                {% ([t, , test]) => (target) => node('filter', t, { target, test: build.onItem(test) }) %}

# The code inside a template: one pair of brackets after a reference.
TemplateSuffix -> "VAR" Suffix                 {% second %}
# An object inside a record's declaration.
Braces -> "VAR" Object                         {% second %}

Arguments -> "ARGS" (Items ",":? {% first %}):? ")"  {% ([, list]) => listed(list) %}
Items -> Item {% link %} | Items "," Item {% link %}
Item -> Value {% first %} | "..." Value        {% ([t, value]) => node('spread', t, { value }) %}
  | Value "ALIAS"                              {% ([value, t]) => node('object', value, { entries: [{ key: literal(t, t.value), value }] }) %}

Primary ->
    "NODE"                                     {% ([t]) => t.value %}
  | "VAR"                                      {% ([t]) => node('variable', t, { name: t.value }) %}
  | "WORD"                                     {% ([t]) => node('word', t, { name: t.value }) %}
  | "(" Value ")"                              {% ([t, value]) => node('group', t, { value }) %}
  | "[" (Items ",":? {% first %}):? "]"        {% ([t, list]) => node('array', t, { items: listed(list).map(build.itemOf) }) %}
  | Object                                     {% first %}
  | Block                                      {% first %}
  | "when" Expression:? Arms                   {% ([t, subject, arms]) => node('when', t, { subject: subject ?? undefined, arms }) %}
  | "when" Expression Action                   {% ([t, pattern, action]) => node('when', t, { arms: [{ pattern, action }], isInline: true }) %}
  | "box" Postfix Options:? Block              {% ([t, config, changes, body]) => node('box', t, { config, changes: changes ?? undefined, body }) %}
  | "box" Options Block                        {% ([t, changes, body]) => node('box', t, { changes, body }) %}
  | "box" Block                                {% ([t, body]) => node('box', t, { body }) %}
  | For ForBody                                {% ([head, body]) => build.loopOf({ ...head, ...body }) %}
  | "loop" Arguments:? ("until" Expression {% second %}):? Block
                                               {% ([t, args, until, body]) => node('loop', t, { args: args ?? [], until: until ?? undefined, body }) %}

Object -> "{" (Entries ",":? {% first %}):? "}"  {% ([t, list]) => node('object', t, { entries: listed(list) }) %}
Entries -> Entry {% link %} | Entries "," Entry {% link %}
Entry ->
    Key ":" Value                              {% ([key, , value]) => ({ key, value, isOptional: false }) %}
  | Key "OPTIONAL" ":" Value                   {% ([key, , , value]) => ({ key, value, isOptional: true }) %}
  | Key ":" "template" "NODE"                  {% ([key, , t, path]) => ({ key, value: node('load', t, { path: path.value, inTemplate: false }) }) %}
  | Key ":" StageList                          {% ([key, , stages]) => ({ key, value: node('pipeline', key, { stages }) }) %}
  | "WORD"                                     {% ([t]) => ({ key: literal(t, t.value), value: node('word', t, { name: t.value }) }) %}
  | "..." Value                                {% ([, value]) => ({ value }) %}
Key ->
    "WORD"                                     {% ([t]) => literal(t, t.value) %}
  | "NODE"                                     {% ([t]) => t.value %}
  | "[" Value "]"                              {% second %}

Block -> "BLOCK" (Statements Gap:? {% first %}):? "]"  {% ([t, list]) => node('block', t, { statements: listed(list) }) %}
Statements -> Statement {% link %} | Statements Gap Statement {% link %}
Gap -> ";":+

Action -> "=>" Statement "END"                 {% second %}
Arms -> "ARMS" (ArmList Gap:? {% first %}):? "]"  {% ([, list]) => listed(list) %}
ArmList -> Arm {% link %} | ArmList Gap Arm {% link %}
Arm ->
    Expression Action                          {% ([pattern, action]) => ({ pattern, action }) %}
  | "let" "VAR" "=" Value                      {% ([, name, , value]) => ({ action: node('let', name, { name: name.value, value }) }) %}
  | "let" "VAR" "+=" Value                     {% ([, name, , value]) => ({ action: node('append', name, { name: name.value, value }) }) %}
  | "VAR" "+=" Value                           {% ([name, , value]) => ({ action: node('append', name, { name: name.value, value }) }) %}

For -> "for" Parallel:? Binder "in" Value      {% ([t, parallel, binder, , source]) => node('for', t, { ...binder, source, parallel: parallel ?? undefined }) %}
Parallel ->
    "parallel" Arguments:?                     {% ([, args]) => ({ cap: args?.[0], pace: args?.[1] }) %}
  | "NODE" "parallel"                          {% ([cap]) => ({ cap: cap.value }) %}
  | "(" Items ")" "parallel"                   {% ([, items]) => ({ cap: listed(items)[0], pace: listed(items)[1] }) %}
Binder ->
    "VAR" "FIELD":*                            {% ([item, fields]) => ({ item: item.value, required: fields.map((field) => field.value) }) %}
  | "VAR" "," "VAR"                            {% ([key, , item]) => ({ key: key.value, item: item.value, required: [] }) %}
ForBody ->
    Filter:? Action                            {% ([filter, action]) => ({ filter: filter ?? undefined, action, isArrow: true }) %}
  | Filter:? Block                             {% ([filter, action]) => ({ filter: filter ?? undefined, action }) %}
  | "FILTER" Arms                              {% ([t, arms]) => ({ action: build.filtering(t, arms), isArrow: true }) %}
Filter -> "FILTER" Expression                  {% second %}
