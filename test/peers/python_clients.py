"""Uses WebHDFS through the `hdfs` and `fsspec` packages. Arguments: PORT TOKEN SCRATCH."""

import os
import sys

import fsspec
from hdfs import TokenClient

port, token, scratch = sys.argv[1:]
names = ["50%", "a b", "a+b", "day=7", "smörgås", "x;y"]

client = TokenClient(f"http://127.0.0.1:{port}", token)
for name in names:
    client.write(f"/hdfs/{name}", name, encoding="utf-8")
client.write("/hdfs/a b", "!", encoding="utf-8", append=True)
assert client.list("/hdfs") == names
with client.read("/hdfs/a b", offset=2) as reader:
    assert reader.read() == b"b!"
client.download("/hdfs", f"{scratch}/down")
client.upload("/uploaded", f"{scratch}/down")
client.rename("/uploaded", "/renamed")
assert client.content("/renamed")["fileCount"] == len(names)
assert client.delete("/renamed", recursive=True)
assert client.status("/renamed", strict=False) is None

fs = fsspec.filesystem("webhdfs", host="127.0.0.1", port=int(port), token=token)
data = os.urandom(10_000_000)
with fs.open("/fsspec/data", "wb") as file:
    file.write(data)
assert fs.cat_file("/fsspec/data") == data
assert fs.cat_file("/fsspec/data", 5_000_000, 5_000_010) == data[5_000_000:5_000_010]
fs.mv("/fsspec/data", "/fsspec/moved")
assert fs.glob("/fsspec/*") == ["/fsspec/moved"]
fs.rm("/fsspec", recursive=True)
assert not fs.exists("/fsspec")
print("agreed")
