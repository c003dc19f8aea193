"""The page's IndexedDB as JSON, and back. JSON has no File and no undefined, so those are tagged."""

DUMP = """async () => {
    const result = (request) => new Promise((done) => (request.onsuccess = () => done(request.result)));
    const plain = async (value) => {
        if (value === undefined) return {$undefined: true};
        if (value instanceof File) {
            const {name, type, lastModified} = value;
            const base64 = btoa(String.fromCharCode(...new Uint8Array(await value.arrayBuffer())));
            return {$file: {name, type, lastModified, base64}};
        }
        if (Array.isArray(value)) return Promise.all(value.map(plain));
        if (value === null || typeof value !== "object") return value;
        return Object.fromEntries(await plain(Object.entries(value)));
    };
    const [{name, version}] = await indexedDB.databases();
    const [database, tables] = [await result(indexedDB.open(name)), {}];
    for (const table of database.objectStoreNames) {
        const rows = database.transaction(table).objectStore(table);
        const [keys, values] = await Promise.all([rows.getAllKeys(), rows.getAll()].map(result));
        tables[table] = await plain(keys.map((key, index) => [key, values[index]]));
    }
    database.close();
    return {name, version, tables};
}"""

# The page's use of one table waits, as it does behind the copying of an album, until `holding` is made false.
HOLD = """async (table) => {
    const [{name}] = await indexedDB.databases();
    const request = indexedDB.open(name);
    await new Promise((done) => (request.onsuccess = done));
    const rows = request.result.transaction(table, "readwrite").objectStore(table);
    const ask = () => (window.holding ? (rows.count().onsuccess = ask) : request.result.close());
    window.holding = true;
    ask();
}"""

# It leaves the database open as `database`, as a tab of the page would.
FILL = """async ({name, version, tables}) => {
    const real = (value) => {
        if (value === null || typeof value !== "object") return value;
        if (value.$undefined) return undefined;
        if (value.$file) {
            const bytes = Uint8Array.from(atob(value.$file.base64), (byte) => byte.charCodeAt(0));
            return new File([bytes], value.$file.name, value.$file);
        }
        return Array.isArray(value) ? value.map(real) : Object.fromEntries(real(Object.entries(value)));
    };
    const request = indexedDB.open(name, version);
    request.onupgradeneeded = () => {
        for (const [table, rows] of Object.entries(tables)) {
            const store = request.result.createObjectStore(table);
            for (const [key, value] of rows) store.put(real(value), key);
        }
    };
    await new Promise((done) => (request.onsuccess = done));
    window.database = request.result;
}"""
