using System;
using System.IO;
using System.Runtime.InteropServices;
using System.Threading;

namespace Kenning.Client
{
    /// <summary>
    /// A link through the C library, which has TLS, WebTransport and datagrams. Writing to it never waits, so the one
    /// thread here only reads, and notes when each thing came.
    /// </summary>
    internal sealed class NativeLink : Link
    {
        // No UDP packet holds more.
        private const int ReadBytes = 64 << 10;

        private readonly Thread reader;

        // Null until the library has been loaded, and once the link has ended.
        private BareLink? bare;

        public NativeLink(Uri address, int inboxLimit, Func<double> now, Action onInput)
            : base(address, inboxLimit, now, onInput)
        {
            reader = new Thread(Run) { IsBackground = true, Name = "Kenning reader" };
            reader.Start();
        }

        private delegate void Call(BareLink link, ReadOnlySpan<byte> bytes);

        public override bool IsBacklogged
        {
            get
            {
                lock (Gate)
                {
                    try
                    {
                        return bare != null && (ulong)bare.GetState().UnsentBytes >= BacklogBytes;
                    }
                    catch (IOException)
                    {
                        return true;
                    }
                }
            }
        }

        /// <summary>Whether the runtime's own sockets cannot give what the address asks for.</summary>
        public static bool IsNeededFor(Uri address) =>
            address.Scheme is "https" or "tls" || address.Fragment.StartsWith("#sha256=", StringComparison.Ordinal);

        public override void Send(ReadOnlySpan<byte> bytes)
        {
            if (bytes.IsEmpty) return;
            lock (Gate) Attempt(static (link, sent) => link.Write(sent), bytes);
        }

        public override void SendDatagram(ReadOnlySpan<byte> datagram)
        {
            lock (Gate) Attempt(static (link, sent) => link.WriteDatagram(sent), datagram);
        }

        public override void WaitUntilSent(int milliseconds) => reader.Join(milliseconds);

        protected override void OnClosing() => Attempt(static (link, _) => link.HangUp(), default);

        private void Attempt(Call call, ReadOnlySpan<byte> bytes)
        {
            try
            {
                if (bare != null) call(bare, bytes);
            }
            catch (IOException)
            {
                // The link has ended or the library has failed. The reader reports either, after what came before.
            }
        }

        // An exception that left a thread would end the process.
        private void Run()
        {
            try
            {
                using var link = new BareLink();
                link.Connect(Address);
                End(Carry(link));
            }
            catch (Exception exception) when (
                exception is DllNotFoundException or EntryPointNotFoundException or BadImageFormatException)
            {
                End($"it needs the native library {BareLink.Library}, which is missing, too old or for another system "
                    + $"({exception.GetType().Name})");
            }
            catch (Exception exception)
            {
                End(exception.Message);
            }
        }

        /// <summary>Reads until the link ends, and says why it did.</summary>
        private string Carry(BareLink link)
        {
            var buffer = new byte[ReadBytes];
            try
            {
                lock (Gate)
                {
                    bare = link;
                    if (IsClosing) link.HangUp();
                }

                while (true)
                {
                    ReadOnlySpan<byte> read = default;
                    lock (Gate)
                    {
                        WaitForRoom();
                        BareLink.State state = link.GetState();
                        if (state.Stage == BareLink.Stage.Ended) return Marshal.PtrToStringUTF8(state.Message);
                        if (state.Stage == BareLink.Stage.Open)
                        {
                            if (!HasConnected) MarkConnected();
                            read = link.Read(buffer, out bool isDatagram);
                            if (isDatagram) KeepDatagram(read);
                            else if (!read.IsEmpty) Keep(read);
                        }
                    }

                    if (read.IsEmpty) link.Wait(uint.MaxValue);
                    else OnInput();
                }
            }
            finally
            {
                lock (Gate) bare = null;
            }
        }
    }
}
