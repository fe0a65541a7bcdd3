// The tools that every machine has.

import { onFirstUse } from '../../base/libraries.ts';
import type { Fiber } from '../../core/fiber.ts';
import type { Eventual } from '../../core/running.ts';
import type { Labelled } from '../../values/value.ts';
import { textForm } from '../common/text.ts';
import type { MachineRun } from '../machine-run.ts';
import { calculate } from './calc.ts';
import { fieldValue, type ToolSettings } from './tool.ts';

const observers = onFirstUse(() => import('./observers.ts'));

export function toolSettings({ setup: { files, search }, settings }: MachineRun): ToolSettings {
  const workspace = settings.workspace ?? files.workspace ?? (settings.folder as string);
  const canWrite = settings.allowsWrite || files.canWrite;
  return { workspace: files.isOn ? workspace : null, canWrite, search, config: files.config };
}

export function runBuiltin(fiber: Fiber, name: string, input: Labelled, settings: Labelled): Eventual {
  if (name !== 'calc') return observers().runObserver(fiber, name, input, settings);
  const expression = textForm(fieldValue(input.value, 'expr')) || textForm(fieldValue(input.value, 'query'));
  return { value: calculate(expression), label: fiber.table.join(input.label, 0) };
}
