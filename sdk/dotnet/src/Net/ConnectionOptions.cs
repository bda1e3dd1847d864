using System;
using System.IO;

namespace Kenning.Client
{
    /// <summary>The settings of a <see cref="Connection"/>.</summary>
    public sealed class ConnectionOptions : ClientOptions
    {
        /// <summary>
        /// Where to keep the catalog between runs. Without one, it is kept for the life of the connection.
        /// </summary>
        public ICatalogCache? CatalogCache { get; set; }

        /// <summary>
        /// How much input may wait for a poll, up to 1 GiB, which is also the most that one poll applies. Beyond it the
        /// socket is not read, and the server skips frames for this client. A native link may pass it by one read.
        /// </summary>
        public int MaxBufferedBytes { get; set; } = 1 << 20;

        /// <summary>
        /// Whether every address goes through the native library <c>kenning_c</c>. Otherwise only those do that need
        /// it: <c>https://</c>, <c>tls://</c>, and one that names a certificate with <c>#sha256=</c>.
        /// </summary>
        public bool NativeLink { get; set; }
    }

    /// <summary>
    /// Keeps one server's catalog between runs, so that the handshake need not carry it. What it throws is ignored.
    /// </summary>
    public interface ICatalogCache
    {
        /// <summary>
        /// What was last saved, or null. Damaged bytes are noticed and ignored. It is called when the connection is
        /// made.
        /// </summary>
        byte[]? Load();

        /// <summary>
        /// Replaces what was saved. It is called from a poll, when the server has sent another catalog.
        /// </summary>
        void Save(byte[] catalog);
    }

    /// <summary>
    /// A catalog cache in one file. A file that cannot be read or written only costs a longer handshake.
    /// </summary>
    public sealed class FileCatalogCache : ICatalogCache
    {
        private readonly string path;

        /// <summary>Uses this file, and makes its directory when it first saves.</summary>
        public FileCatalogCache(string path) => this.path = Path.GetFullPath(path);

        /// <inheritdoc/>
        public byte[]? Load()
        {
            try
            {
                return new FileInfo(path).Length <= 2 * Protocol.MaxServerBody ? File.ReadAllBytes(path) : null;
            }
            catch (Exception exception) when (exception is IOException or UnauthorizedAccessException)
            {
                return null;
            }
        }

        /// <inheritdoc/>
        public void Save(byte[] catalog)
        {
            try
            {
                new FileInfo(path).Directory?.Create();
                File.WriteAllBytes(path, catalog);
            }
            catch (Exception exception) when (exception is IOException or UnauthorizedAccessException)
            {
                // A half-written file fails its checksum, and the server sends the catalog again.
            }
        }
    }
}
