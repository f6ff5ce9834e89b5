// The map of the process's memory, as it was when the recording ended.

/** @type {Record<string, [hue: string, english: string, chinese: string]>} */
const AREAS = {
  young: ['hue5', 'Heap: young objects', '堆：新生对象'],
  old: ['hue2', 'Heap: old objects', '堆：老年对象'],
  free: ['pale', 'Heap: free', '堆：空闲'],
  collector: ['hue2', 'Collector’s table', '垃圾回收器的表'],
  methods: ['hue3', 'Method area', '方法区'],
  interned: ['hue3', 'Table of interned strings', '字符串常量池的表'],
  code: ['hue0', 'Code cache', '代码缓存'],
  'jvm-stack': ['hue1', 'JVM stack', '虚拟机栈'],
  'native-stack': ['hue1', 'Native method stack', '本地方法栈'],
  direct: ['hue0', 'Direct buffers', '直接内存'],
  file: ['hue4', 'File', '文件'],
  files: ['hue4', 'Other files', '其他文件'],
  other: ['plain', 'The rest: malloc, with this recording', '其他：malloc，包括这份记录'],
};

/** @param {Recording} recording */
function showMemory({ end }) {
  const regions = end?.memory ?? [];
  const total = regions.reduce((sum, { kib }) => sum + kib, 0);
  const largest = regions.reduce((most, { kib }) => Math.max(most, kib), 1);
  const title = el('h2', el('span', t('The process’s memory', '进程的内存')),
    el('small', t('when the recording ended', '记录结束时')));
  if (regions.length === 0) return fill(byId('memory'), title, el('p', t('It could not be read.', '无法读取。')));
  const rows = regions.map(({ area, name, addresses, kib }) => {
    const [hue, english, chinese] = AREAS[area];
    const bar = el(`i.${hue}`);
    bar.style.width = `${(100 * kib) / largest}%`;
    const detail = name !== undefined && clipped('small', shortName(area, name), name);
    return set(el('tr', el('th', el('div', el('span', t(english, chinese)), detail)), el('td.addresses', addresses),
      el('td.kib', grouped(kib)), el('td.share', bar)), { 'data-area': area });
  });
  return fill(byId('memory'), title, el('table',
    el('thead', el('tr', el('th', t('Area', '区域')), el('th.addresses', t('Addresses', '地址')), el('th.kib', 'KiB'), el('th'))),
    el('tbody', rows),
    el('tfoot', el('tr', el('th', t('Resident in all', '常驻内存合计')), el('td.addresses'), el('td.kib', grouped(total)), el('td')))));
}

/**
 * @param {string} area
 * @param {string} name of a thread, a file or one of the collector's tables
 */
function shortName(area, name) {
  if (area === 'collector') return t(name, name === 'cards' ? '卡表' : '标记位图');
  return area === 'file' ? name.replace(/.*\//, '') : name;
}
