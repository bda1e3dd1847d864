using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Threading;
using System.Threading.Tasks;

namespace Kenning.Client
{
    /// <summary>
    /// A client on the network, which reconnects with backoff, and resumes its session when it can.
    /// </summary>
    /// <remarks>
    /// <para>
    /// Either call <see cref="Poll"/> once a game frame, or await <see cref="RunAsync"/>, which polls for you. Nothing
    /// connects before then. The store changes, and handlers run, only inside a poll and in <see cref="Dispose"/>.
    /// </para>
    /// <para>
    /// Its methods may be called from any thread. To read the store on a thread that does not poll, lock
    /// <see cref="SyncRoot"/>.
    /// </para>
    /// </remarks>
    public sealed class Connection : IDisposable
    {
        private const int IdlePollMilliseconds = 20;
        private const int GoodbyeMilliseconds = 250;

        private readonly ClientCore core;
        private readonly Dialler dialler;
        private readonly ICatalogCache? cache;
        private readonly int maxBufferedBytes;
        private readonly bool isNative;
        private readonly Stopwatch stopwatch = Stopwatch.StartNew();
        private readonly SemaphoreSlim hasInput = new SemaphoreSlim(0);
        private Catalog? savedCatalog;
        private Link? link;
        private bool isPolling;

        /// <summary>
        /// Prepares to connect to <c>tcp://host:port</c>, <c>ws://host:port/path</c> or <c>wss://host:port/path</c>.
        /// With the native library <c>kenning_c</c> it can also be <c>tls://host:port</c>, or
        /// <c>https://host:port/path</c> for WebTransport and its datagrams.
        /// </summary>
        /// <exception cref="ArgumentException">The URL is none of those, or an option is out of range.</exception>
        public Connection(Uri url, ConnectionOptions? options = null)
            : this(new[] { url ?? throw new ArgumentNullException(nameof(url)) }, options)
        {
        }

        /// <summary>
        /// The same with up to 8 URLs of one server, of which it uses the first that works. The next is started
        /// when one fails or has not opened in 3 s, and the first link to open is kept. A reconnect starts with the
        /// URL that last worked.
        /// </summary>
        /// <exception cref="ArgumentException">A URL is not allowed, or an option is out of range.</exception>
        public Connection(IEnumerable<Uri> urls, ConnectionOptions? options = null)
        {
            dialler = new Dialler(urls ?? throw new ArgumentNullException(nameof(urls)), OpenLink);
            options ??= new ConnectionOptions();
            ClientOptions.Check(
                options.MaxBufferedBytes is > 0 and <= 1 << 30, "MaxBufferedBytes must be from 1 to 1 GiB.");
            (cache, maxBufferedBytes, isNative) = (options.CatalogCache, options.MaxBufferedBytes, options.NativeLink);
            UseCache(it => Catalog.TryLoad(it.Load(), out savedCatalog));
            core = new ClientCore(options, savedCatalog);
            core.Welcomed += OnWelcomed;
            core.Disconnected += OnDisconnected;
        }

        /// <inheritdoc cref="ClientCore.Welcomed"/>
        public event Action<bool>? Welcomed
        {
            add => core.Welcomed += value;
            remove => core.Welcomed -= value;
        }

        /// <inheritdoc cref="ClientCore.SessionEnded"/>
        public event Action? SessionEnded
        {
            add => core.SessionEnded += value;
            remove => core.SessionEnded -= value;
        }

        /// <inheritdoc cref="ClientCore.FrameApplied"/>
        public event Action<Store>? FrameApplied
        {
            add => core.FrameApplied += value;
            remove => core.FrameApplied -= value;
        }

        /// <inheritdoc cref="ClientCore.CommandSettled"/>
        public event Action<CommandResult>? CommandSettled
        {
            add => core.CommandSettled += value;
            remove => core.CommandSettled -= value;
        }

        /// <inheritdoc cref="ClientCore.InputRefused"/>
        public event Action<Refusal>? InputRefused
        {
            add => core.InputRefused += value;
            remove => core.InputRefused -= value;
        }

        /// <inheritdoc cref="ClientCore.FootprintRefused"/>
        public event Action<Refusal>? FootprintRefused
        {
            add => core.FootprintRefused += value;
            remove => core.FootprintRefused -= value;
        }

        /// <inheritdoc cref="ClientCore.Disconnected"/>
        public event Action<Disconnect>? Disconnected
        {
            add => core.Disconnected += value;
            remove => core.Disconnected -= value;
        }

        /// <summary>The lock that a poll holds.</summary>
        public object SyncRoot { get; } = new object();

        /// <inheritdoc cref="ClientCore.Store"/>
        public Store Store => core.Store;

        /// <inheritdoc cref="ClientCore.State"/>
        public ClientState State => core.State;

        /// <inheritdoc cref="ClientCore.LastDisconnect"/>
        public Disconnect? LastDisconnect => core.LastDisconnect;

        /// <inheritdoc cref="ClientCore.HasSession"/>
        public bool HasSession => core.HasSession;

        /// <summary>The URL of its link, while it has one.</summary>
        public Uri? Url => link?.Address;

        /// <inheritdoc cref="ClientCore.UsesDatagrams"/>
        public bool UsesDatagrams => core.UsesDatagrams;

        /// <summary>How much input is waiting for a poll.</summary>
        public int BufferedBytes => link?.BufferedBytes ?? 0;

        /// <inheritdoc cref="ClientCore.ServerTick"/>
        public double ServerTick
        {
            get { lock (SyncRoot) return core.ServerTick(Now); }
        }

        /// <inheritdoc cref="ClientCore.RenderTick"/>
        public double RenderTick
        {
            get { lock (SyncRoot) return core.RenderTick(Now); }
        }

        /// <inheritdoc cref="ClientCore.RenderDelay"/>
        public double RenderDelay
        {
            get { lock (SyncRoot) return core.RenderDelay; }
        }

        /// <inheritdoc cref="ClientCore.LinkQuality"/>
        public LinkQuality? LinkQuality
        {
            get { lock (SyncRoot) return core.LinkQuality; }
        }

        /// <inheritdoc cref="ClientCore.InputsDue"/>
        public int InputsDue
        {
            get { lock (SyncRoot) return core.InputsDue(Now); }
        }

        /// <inheritdoc cref="ClientCore.PendingInputs"/>
        /// <remarks>If another thread polls or sends, lock <see cref="SyncRoot"/> while reading them.</remarks>
        public ReadOnlySpan<PendingInput> PendingInputs => core.PendingInputs;

        /// <summary>The world as of the render time. Each poll advances it, and runs its handlers.</summary>
        /// <exception cref="InvalidOperationException"><see cref="ClientOptions.Timeline"/> is not set.</exception>
        public Timeline Timeline => core.Timeline;

        private double Now => (double)stopwatch.ElapsedTicks / Stopwatch.Frequency;

        /// <summary>
        /// Applies what has arrived, runs the handlers, sends what is due, and reconnects when it is time. It never
        /// waits for the network. Frames are acknowledged only here, so the server drops the link of a client that
        /// stops polling. Later polls resume its session.
        /// </summary>
        /// <exception cref="InvalidOperationException">A handler or a prediction's function called it.</exception>
        public void Poll()
        {
            lock (SyncRoot)
            {
                if (isPolling)
                {
                    throw new InvalidOperationException("A handler may not poll the connection that called it.");
                }

                // Before anything is taken from the link, which would then be lost.
                core.CheckNotPredicting("poll the connection");
                isPolling = true;
                try
                {
                    if (State != ClientState.Stopped) Advance();
                    core.PollTimeline(Now);
                }
                finally
                {
                    isPolling = false;
                    Flush();
                }
            }
        }

        /// <summary>
        /// Polls whenever there is something to do, on the caller's synchronization context, until the client stops.
        /// </summary>
        /// <returns>Why it stopped.</returns>
        /// <exception cref="OperationCanceledException">
        /// It was cancelled. The connection stays open, to be polled or disposed.
        /// </exception>
        public async Task<Disconnect> RunAsync(CancellationToken cancellation = default)
        {
            while (true)
            {
                cancellation.ThrowIfCancellationRequested();
                lock (SyncRoot)
                {
                    Poll();
                    if (State == ClientState.Stopped) return LastDisconnect!;
                }

                Task wait = hasInput.WaitAsync(IdlePollMilliseconds, cancellation);
                // Unbroken input must not keep the caller's thread from everything else.
                if (wait.IsCompleted) await Task.Yield();
                await wait;
            }
        }

        /// <inheritdoc cref="ClientCore.TrySend"/>
        public bool TrySend(CommandBuilder command, out long sequence)
        {
            lock (SyncRoot) return Flushed(core.TrySend(command, Now, out sequence));
        }

        /// <inheritdoc cref="ClientCore.SubscribeAsync"/>
        public Task<RequestResult> SubscribeAsync(SetDef set, long key, CancellationToken cancellation = default)
        {
            lock (SyncRoot) return Flushed(core.SubscribeAsync(set, key, cancellation));
        }

        /// <inheritdoc cref="ClientCore.UnsubscribeAsync"/>
        public Task<RequestResult> UnsubscribeAsync(SetDef set, long key, CancellationToken cancellation = default)
        {
            lock (SyncRoot) return Flushed(core.UnsubscribeAsync(set, key, cancellation));
        }

        /// <inheritdoc cref="ClientCore.TrySetFootprint"/>
        public bool TrySetFootprint(ReadOnlySpan<Vec3> vertices, int axes = 2)
        {
            lock (SyncRoot) return core.TrySetFootprint(vertices, axes);
        }

        /// <inheritdoc cref="ClientCore.SetToken"/>
        public void SetToken(ReadOnlySpan<byte> token)
        {
            lock (SyncRoot) core.SetToken(token);
        }

        /// <summary>
        /// Ends the session and stops. It waits up to 250 ms for the goodbye to arrive, in case the process is about
        /// to exit.
        /// </summary>
        public void Dispose()
        {
            Link? last;
            lock (SyncRoot)
            {
                last = State == ClientState.Open ? link : null;
                core.Close();
            }

            last?.WaitUntilSent(GoodbyeMilliseconds);
        }

        internal void Predict(IPrediction prediction)
        {
            lock (SyncRoot) core.Predict(prediction, Now);
        }

        private void Advance()
        {
            // Read once, since the time that a handler takes is no silence of the server's.
            double now = Now;
            if (link != null)
            {
                // Input goes first, so that a game that has not polled for a while does not mistake that for the
                // server's silence.
                Inbox input = link.Take(out string? ended);
                core.Receive(input, now);
                if (ended != null) core.LinkLost(now, ended);
            }

            core.Advance(now);
            if (State == ClientState.Waiting && Now >= core.RetryAt) Dial();
        }

        private void Dial()
        {
            link = dialler.Advance(Now, out string? failure);
            if (link != null) core.LinkOpened(Now);
            else if (failure != null) core.ConnectFailed(Now, failure);
        }

        private Link OpenLink(Uri address) => isNative || NativeLink.IsNeededFor(address)
            ? new NativeLink(address, maxBufferedBytes, () => Now, Wake)
            : new ManagedLink(address, maxBufferedBytes, () => Now, Wake);

        private void Flush()
        {
            if (link == null) return;
            if (!link.IsBacklogged) link.Send(core.TakeOutgoing(Now));
            for (ReadOnlySpan<byte> next; !(next = core.TakeDatagram(Now)).IsEmpty;) link.SendDatagram(next);
        }

        private T Flushed<T>(T result)
        {
            Flush();
            return result;
        }

        private void Wake()
        {
            if (hasInput.CurrentCount == 0) hasInput.Release();
        }

        private void OnWelcomed(bool resumed)
        {
            dialler.NoteWelcomed();
            if (Store.Catalog == savedCatalog) return;
            savedCatalog = Store.Catalog;
            UseCache(it => it.Save(savedCatalog!.Save()));
        }

        private void UseCache(Action<ICatalogCache> use)
        {
            try
            {
                if (cache != null) use(cache);
            }
            catch (Exception)
            {
                // A cache that fails only costs a longer handshake.
            }
        }

        private void OnDisconnected(Disconnect disconnect)
        {
            link?.Send(core.TakeOutgoing(Now));
            link?.Close();
            link = null;
            dialler.Abandon();
        }
    }
}
