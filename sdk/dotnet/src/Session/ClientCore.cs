using System;
using System.Collections.Generic;

namespace Kenning.Client
{
    /// <summary>
    /// The client as a state machine, with no I/O, threads or clock of its own: it is fed bytes and the time, and gives
    /// bytes to send. Use it over a transport of your own; <see cref="Connection"/> runs it over the network.
    /// </summary>
    /// <remarks>
    /// <para>
    /// When it is <see cref="ClientState.Waiting"/> and <see cref="RetryAt"/> has come, open a link and call
    /// <see cref="LinkOpened"/> or <see cref="ConnectFailed"/>. Call <c>Receive</c> with each read, and
    /// <see cref="LinkLost"/> if the link ends. After each read, and once a game frame, call <see cref="Advance"/> and
    /// send what <see cref="TakeOutgoing"/> gives. After <see cref="Disconnected"/>, send what is left and close the
    /// link. Times are seconds on any steady clock. If the link also has datagrams, give each to
    /// <c>ReceiveDatagram</c>, and send those of <see cref="TakeDatagram"/>.
    /// </para>
    /// <para>
    /// It is not thread-safe. Handlers run inside these calls and may send, subscribe or close, but not open, feed or
    /// lose a link. If one throws, the call finishes its work and then throws the first such exception.
    /// </para>
    /// </remarks>
    public sealed partial class ClientCore
    {
        private readonly ClientOptions options;
        private readonly Writer outgoing = new Writer();
        private readonly Writer body = new Writer();
        private readonly FootprintPacer footprint = new FootprintPacer();

        // Drained before each call returns, so it holds no more than the unsettled commands did.
        private readonly Queue<CommandResult> settledCommands = new Queue<CommandResult>();
        private readonly Callbacks callbacks = new Callbacks();
        private readonly Handlers<Action<bool>> onWelcomed = new Handlers<Action<bool>>();
        private readonly Handlers<Action> onSessionEnded = new Handlers<Action>();
        private readonly Handlers<Action<Store>> onFrameApplied = new Handlers<Action<Store>>();
        private readonly Handlers<Action<CommandResult>> onCommandSettled = new Handlers<Action<CommandResult>>();
        private readonly Handlers<Action<Refusal>> onFootprintRefused = new Handlers<Action<Refusal>>();
        private readonly Handlers<Action<Disconnect>> onDisconnected = new Handlers<Action<Disconnect>>();
        private readonly Backoff backoff = new Backoff();
        private Catalog? cachedCatalog;
        private Session? session;
        private bool outgoingWasTaken;

        // The tick of the last frame or Ping and when it came, until that has been acknowledged.
        private (long Tick, double At)? unacknowledged;
        private double heardAt;
        private double drivenAt;

        /// <summary>Makes a client that wants its first link at once.</summary>
        /// <param name="options">Null for the defaults.</param>
        /// <param name="cachedCatalog">
        /// A catalog from an earlier run. If the server's is the same, it is not sent again.
        /// </param>
        /// <exception cref="ArgumentException">An option is out of range.</exception>
        public ClientCore(ClientOptions? options = null, Catalog? cachedCatalog = null)
        {
            this.options = (options ?? new ClientOptions()).CheckedCopy();
            this.cachedCatalog = cachedCatalog;
            Ring<EntityPath>? handover = this.options.Timeline ? new Ring<EntityPath>() : null;
            Store = new Store(this.options, handover, isDelayed: false);
            if (handover != null) timeline = new Timeline(this.options, handover, callbacks);
        }

        /// <summary>
        /// The server admitted the client. The argument is true if the session is the one that it had before.
        /// Either way the catalog, and so the tables and declarations, may be new.
        /// </summary>
        public event Action<bool>? Welcomed
        {
            add => onWelcomed.Add(value);
            remove => onWelcomed.Remove(value);
        }

        /// <summary>The session is over, and the store is empty.</summary>
        public event Action? SessionEnded
        {
            add => onSessionEnded.Add(value);
            remove => onSessionEnded.Remove(value);
        }

        /// <summary>
        /// A whole frame was applied. Read its changes and events now: one read or poll may bring several frames.
        /// A datagram with anything in it counts as a frame. When the session moves to another server, an empty reset
        /// of tick 0 follows <see cref="Welcomed"/>.
        /// </summary>
        public event Action<Store>? FrameApplied
        {
            add => onFrameApplied.Add(value);
            remove => onFrameApplied.Remove(value);
        }

        /// <summary>A command was applied, refused or dropped. Each is reported once, and no input is.</summary>
        public event Action<CommandResult>? CommandSettled
        {
            add => onCommandSettled.Add(value);
            remove => onCommandSettled.Remove(value);
        }

        /// <summary>The server turned a footprint away, and keeps the one before.</summary>
        public event Action<Refusal>? FootprintRefused
        {
            add => onFootprintRefused.Add(value);
            remove => onFootprintRefused.Remove(value);
        }

        /// <summary>A link ended or could not be opened, or the client was closed.</summary>
        public event Action<Disconnect>? Disconnected
        {
            add => onDisconnected.Add(value);
            remove => onDisconnected.Remove(value);
        }

        /// <summary>The client's copy of the world.</summary>
        public Store Store { get; }

        /// <summary>Where the client is in its life.</summary>
        public ClientState State { get; private set; }

        /// <summary>The last thing that <see cref="Disconnected"/> reported.</summary>
        public Disconnect? LastDisconnect { get; private set; }

        /// <summary>While it is <see cref="ClientState.Waiting"/>, the time at which to open the next link.</summary>
        public double RetryAt { get; private set; } = double.NegativeInfinity;

        /// <summary>Whether a session is open or waiting to be resumed. Commands and requests need one.</summary>
        public bool HasSession => session != null;

        private bool HasLink => State is ClientState.Greeting or ClientState.Open;

        /// <summary>Begins a link, with a greeting that resumes the session if it still can.</summary>
        /// <exception cref="InvalidOperationException">The client is not <see cref="ClientState.Waiting"/>.</exception>
        public void LinkOpened(double now)
        {
            Enter(now);
            if (State != ClientState.Waiting)
            {
                throw new InvalidOperationException($"A client that is {State} cannot open a link.");
            }

            ExpireSession();
            if (State == ClientState.Waiting)
            {
                (State, heardAt) = (ClientState.Greeting, now);
                splitter.Reset();
                WriteHello();
            }

            callbacks.Rethrow();
        }

        /// <summary>Reports that a link could not be opened. It does nothing once the link has been welcomed.</summary>
        /// <param name="now">The time.</param>
        /// <param name="why">What the transport said, for <see cref="Disconnect.Message"/>.</param>
        public void ConnectFailed(double now, string why)
        {
            Enter(now);
            if (State is ClientState.Waiting or ClientState.Greeting)
            {
                EndLink(new Disconnect(DisconnectCause.ConnectFailed, $"Could not connect: {why}"));
            }

            callbacks.Rethrow();
        }

        /// <summary>
        /// Reports that the link ended with no word from the server. It does nothing when there is no link.
        /// </summary>
        /// <param name="now">The time.</param>
        /// <param name="why">What the transport said, for <see cref="Disconnect.Message"/>.</param>
        public void LinkLost(double now, string why = "it ended")
        {
            Enter(now);
            if (HasLink) EndLink(new Disconnect(DisconnectCause.Lost, $"The link was lost: {why}"));
            callbacks.Rethrow();
        }

        /// <summary>
        /// Gives up a link that has been silent for 10 s, and a lost session whose grace period is over.
        /// </summary>
        public void Advance(double now)
        {
            Enter(now);
            if (HasLink && now - heardAt >= Protocol.SilenceSeconds)
            {
                EndLink(new Disconnect(DisconnectCause.Silent, "The server was silent for 10 s."));
            }

            if (State == ClientState.Waiting) ExpireSession();
            callbacks.Rethrow();
        }

        /// <summary>
        /// The bytes to send now, which may be none. They are valid until the next call on this client.
        /// </summary>
        public ReadOnlySpan<byte> TakeOutgoing(double now)
        {
            CheckTime(now);
            DiscardTaken();
            if (frames != null)
            {
                if (unacknowledged is (long tick, double arrivedAt)) WriteAck(tick, now - arrivedAt);
                session!.Commands.WriteDue(outgoing);
                while (!UsesDatagrams && session.Inputs.HasUnsent) session.Inputs.Write(outgoing, body, repeats: false);
                session.Requests.WriteDue(outgoing, now);
                footprint.WriteDue(outgoing, Store, now);
            }

            outgoingWasTaken = true;
            return outgoing.Span;
        }

        /// <summary>
        /// Ends the session, with no resume, and stops. <see cref="TakeOutgoing"/> then has the goodbye.
        /// </summary>
        public void Close()
        {
            if (State == ClientState.Stopped) return;
            EndLink(new Disconnect(DisconnectCause.Left, "The client was closed."));
            callbacks.Rethrow();
        }

        /// <summary>Replaces the token for later greetings, as when the first has expired.</summary>
        /// <exception cref="ArgumentException">It is over 4,096 bytes.</exception>
        public void SetToken(ReadOnlySpan<byte> token) => options.Token = ClientOptions.CheckedToken(token);

        private static void CheckTime(double now) =>
            ClientOptions.Check(double.IsFinite(now), "The time must be finite.");

        private void Enter(double now)
        {
            CheckTime(now);
            CheckNotPredicting("drive the client");
            if (callbacks.IsRunning)
            {
                throw new InvalidOperationException("A handler may not drive the client that called it.");
            }

            drivenAt = now;
        }

        private void DiscardTaken()
        {
            if (outgoingWasTaken) outgoing.Clear();
            outgoingWasTaken = false;
        }

        private void WriteHello()
        {
            body.Begin(ClientMessage.Hello);
            body.Raw(stackalloc[] { (byte)'K', (byte)'E', (byte)'N', (byte)'N' });
            body.Var(Protocol.Version);
            body.Var(0); // Capabilities: this version has none.
            body.String(options.Kind);
            body.Bytes(options.Token.Span);
            body.Bytes(cachedCatalog?.HashBytes);
            body.Bytes(session?.Welcome.ResumeToken);
            body.Var((ulong)Store.StreamTick);
            DiscardTaken();
            outgoing.Bytes(body.Span);
        }

        private void WriteAck(long heardTick, double waited)
        {
            body.Begin(ClientMessage.Ack);
            body.U8(Store.Epoch);
            body.Var((ulong)Store.StreamTick);
            body.U8(Store.HoldsMotion ? (byte)1 : (byte)0);
            body.Var((ulong)Math.Max(0, heardTick - Store.StreamTick));
            body.Time(waited);
            outgoing.Bytes(body.Span);
            unacknowledged = null;
        }

        private void EndLink(Disconnect disconnect)
        {
            bool wasOpen = State == ClientState.Open;
            outgoing.Clear();
            // Without a Goodbye the server would keep the session for the grace period.
            if (wasOpen && !disconnect.IsLoss && !disconnect.IsFromServer) WriteGoodbye();
            (outgoingWasTaken, unacknowledged, frames) = (false, null, null);

            bool retries = options.Reconnect && disconnect.InvitesReconnect;
            // A Close in place of Welcome leaves the resume token unspent.
            bool mayResume =
                retries && (disconnect.IsLoss || !wasOpen) && session?.TrySuspend(heardAt, drivenAt) == true;
            if (retries)
            {
                disconnect.RetryDelay = backoff.NextDelay(mayResume ? session!.AtRiskFrom - drivenAt : null);
                RetryAt = drivenAt + disconnect.RetryDelay.Value.TotalSeconds;
            }

            (State, LastDisconnect) = (retries ? ClientState.Waiting : ClientState.Stopped, disconnect);
            if (mayResume) Store.MarkStale();
            else EndSession();
            // A handler above may have closed the client, and that report must stay the last.
            if (LastDisconnect == disconnect) callbacks.Raise(onDisconnected, disconnect);
        }

        private void WriteGoodbye()
        {
            if (frames != null) session!.Commands.WriteDue(outgoing);
            body.Begin(ClientMessage.Goodbye);
            outgoing.Bytes(body.Span);
        }

        private void ExpireSession()
        {
            if (drivenAt >= session?.ExpiresAt) EndSession();
        }

        private void EndSession()
        {
            if (session == null) return;
            session.End();
            session = null;
            footprint.Forget();
            Store.Clear();
            timeline?.EndSession();
            ReportCommands();
            callbacks.Raise(onSessionEnded);
        }

        private void ReportCommands()
        {
            while (settledCommands.TryDequeue(out CommandResult result)) callbacks.Raise(onCommandSettled, result);
        }
    }
}
