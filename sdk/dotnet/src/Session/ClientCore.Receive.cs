using System;

namespace Kenning.Client
{
    // What the server's messages do.
    public sealed partial class ClientCore
    {
        private readonly MessageSplitter splitter = new MessageSplitter();

        // One frame's worth, so the frame's size bounds it.
        private readonly Growable<Reply> replies = new Growable<Reply>();

        // Null until this link's Welcome.
        private FrameStream? frames;

        /// <summary>
        /// Takes the next bytes from the link, cut anywhere. Bad input never throws: it ends the link, with a
        /// <see cref="Disconnect"/> that says what was wrong. Bytes that come when there is no link are ignored.
        /// </summary>
        public void Receive(ReadOnlySpan<byte> bytes, double now)
        {
            Enter(now);
            if (!bytes.IsEmpty) heardAt = now;
            try
            {
                while (HasLink && splitter.TryNext(ref bytes, out ReadOnlySpan<byte> message)) OnMessage(message, now);
            }
            catch (ProtocolException error)
            {
                // A server whose catalog is unusable has admitted a session, and would keep it for the grace period.
                EndLink(new Disconnect(error.Cause, error.Message), keepsSession: false, saysGoodbye: error.Cause == DisconnectCause.SchemaMismatch);
            }

            callbacks.Rethrow();
        }

        private void OnMessage(ReadOnlySpan<byte> message, double now)
        {
            var reader = new Reader(message);
            var type = (ServerMessage)reader.U8();
            switch (type)
            {
                case ServerMessage.Welcome:
                    Protocol.Require(State == ClientState.Greeting, "there is a second Welcome");
                    OnWelcome(new Welcome(ref reader, cachedCatalog), now);
                    break;
                case ServerMessage.Ping:
                    RequireWelcome();
                    session!.Clock.Sample(reader.Var53(), now);
                    owesAck = true;
                    break;
                case ServerMessage.Close:
                    Disconnect close = Disconnect.ReadClose(ref reader);
                    EndLink(close, keepsSession: State == ClientState.Greeting && close.ShouldReconnect);
                    break;
                case ServerMessage.Part or ServerMessage.LastPart:
                    ReadOnlySpan<byte> joined = RequireWelcome().Join(message.Slice(1), type == ServerMessage.LastPart);
                    if (type == ServerMessage.LastPart) OnFrame(joined, now);
                    break;
                case >= ServerMessage.FirstFrame:
                    OnFrame(message, now);
                    break;
            }
        }

        private FrameStream RequireWelcome() => frames ?? throw new ProtocolException("a ping or a frame comes before Welcome");

        private void OnWelcome(Welcome welcome, double now)
        {
            if (options.ExpectedCatalogHash is string expected && expected != welcome.Catalog.Hash)
            {
                throw new ProtocolException(
                    DisconnectCause.SchemaMismatch,
                    $"The server's catalog is {welcome.Catalog.Hash}, but this client was built for {expected}. Update the older one.");
            }

            if (welcome.IsResumed)
            {
                Protocol.Require(session != null, "a session is resumed that the client did not have");
                session!.Resume(welcome, now);
            }
            else
            {
                EndSession();
                if (State == ClientState.Stopped) return;
                cachedCatalog = welcome.Catalog;
                Store.Declare(welcome.Catalog);
                session = new Session(welcome, settledCommands, now);
            }

            frames = new FrameStream(welcome.Tick, Math.Min(welcome.MaxFrame, options.MaxFrameBytes));
            State = ClientState.Online;
            callbacks.Raise(SessionOpened, welcome.IsResumed);
        }

        private void OnFrame(ReadOnlySpan<byte> frame, double now)
        {
            var reader = new Reader(frame);
            FrameHeader header = RequireWelcome().ReadHeader(ref reader);
            ulong? realmBefore = Store.Realm?.Id;
            replies.Clear();
            Store.Apply(header, ref reader, replies);

            if (realmBefore != null && realmBefore != Store.Realm?.Id) footprint.Drop();
            session!.Clock.Sample(header.Tick, now);
            owesAck = true;
            foreach (Reply reply in replies.Span) session.Settle(reply, now);

            callbacks.Raise(FrameApplied, Store);
            ReportCommands();
            foreach (Reply reply in replies.Span)
            {
                if (reply.Kind == ReplyKind.FootprintRefused && HasLink) callbacks.Raise(FootprintRefused, (RefusalReason)reply.Code);
            }
        }
    }
}
