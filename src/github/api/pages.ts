const MAX_PAGES = 10;
/** Where `readPages` gives no more than this, it has skipped nothing. */
export const ALWAYS_WHOLE = (MAX_PAGES - 1) * 100;

/** A list of any length costs a bounded number of requests: of a long one, the first page and the last ones. */
export async function readPages<T>(
  read: (page: { page: number; per_page: number }) => Promise<{ data: T[]; headers: { link?: string } }>,
): Promise<T[]> {
  const items: T[] = [];
  for (let page = 1, left = MAX_PAGES - 1; ; left--) {
    const { data, headers } = await read({ page, per_page: 100 });
    items.push(...data);
    if (left === 0 || !hasNextPage(headers)) return items;
    const last = Number(/[?&]page=(\d+)[^>]*>; rel="last"/.exec(headers.link ?? "")?.[1] ?? 0);
    page = Math.max(page + 1, last - left + 1);
  }
}

export function hasNextPage({ link }: { link?: string }): boolean {
  return link?.includes('rel="next"') ?? false;
}
