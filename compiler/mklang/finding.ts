// What a check says of a machine.

export interface Finding {
  /** An error stops a run. A lint fails only a strict check, and a note never fails. */
  severity: 'error' | 'warning' | 'lint' | 'note';
  code: string;
  message: string;
  offset: number;
  hint?: string;
  near?: { name: string; candidates: string[] };
}

export const finding =
  (severity: Finding['severity']) =>
  (code: string, message: string, offset: number, rest?: Partial<Finding>): Finding => ({
    severity,
    code,
    message,
    offset,
    ...rest,
  });
