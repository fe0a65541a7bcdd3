export function handleOpen(): string {
  return describe('open');
}

export const describe = (kind: string): string => kind;
