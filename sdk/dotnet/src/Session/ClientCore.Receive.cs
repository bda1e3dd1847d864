using System;

namespace Kenning.Client
{
    // What the server's messages do.
    public sealed partial class ClientCore
    {
        private readonly MessageSplitter splitter = new MessageSplitter();

        // One frame's worth.
        private readonly Growable<Reply> replies = new Growable<Reply>();

        // Null until this link's Welcome has been accepted.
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
                EndLink(new Disconnect(error.Cause, error.Message));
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
                    OnWelcome(ref reader, now);
                    break;
                case ServerMessage.Ping:
                    RequireWelcome();
                    session!.Clock.Sample(reader.Var53(), now);
                    owesAck = true;
                    break;
                case ServerMessage.Close:
                    EndLink(Disconnect.ReadClose(ref reader));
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

        private FrameStream RequireWelcome() =>
            frames ?? throw new ProtocolException("a ping or a frame comes before Welcome");

        private void OnWelcome(ref Reader reader, double now)
        {
            Protocol.Require(State == ClientState.Greeting, "there is a second Welcome");
            Welcome.ReadVersion(ref reader);
            // The server has a session from here on, so a refusal below is followed by a Goodbye.
            State = ClientState.Open;
            var welcome = new Welcome(ref reader, cachedCatalog);
            if (!welcome.IsResumed) EndSession();
            if (State == ClientState.Stopped) return;
            if (options.ExpectedCatalogHash is string expected && expected != welcome.Catalog.Hash)
            {
                throw new ProtocolException(
                    DisconnectCause.SchemaMismatch,
                    $"The server's catalog is {welcome.Catalog.Hash}, but this client was built for {expected}. "
                    + "Update the older.");
            }

            if (welcome.IsResumed)
            {
                Protocol.Require(session != null, "a session is resumed that the client did not have");
                session!.Resume(welcome, now);
                footprint.Resend();
            }
            else
            {
                cachedCatalog = welcome.Catalog;
                Store.Declare(welcome.Catalog);
                session = new Session(welcome, settledCommands, now);
            }

            frames = new FrameStream(welcome.Tick, welcome.MaxFrame, options.MaxFrameBytes);
            backoff.Reset();
            callbacks.Raise(Welcomed, welcome.IsResumed);
        }

        private void OnFrame(ReadOnlySpan<byte> frame, double now)
        {
            var reader = new Reader(frame);
            FrameHeader header = RequireWelcome().ReadHeader(ref reader);
            ulong? realmBefore = Store.Realm?.Id;
            replies.Clear();
            Store.Apply(header, ref reader, replies);

            if (realmBefore != null && realmBefore != Store.Realm?.Id) footprint.Forget();
            session!.Clock.Sample(header.Tick, now);
            owesAck = true;
            foreach (Reply reply in replies.Span) session.Settle(reply, now);

            callbacks.Raise(FrameApplied, Store);
            ReportCommands();
            foreach (Reply reply in replies.Span)
            {
                if (reply.Kind != ReplyKind.FootprintRefused || !HasLink) continue;
                if ((Refusal)reply.Code == Refusal.Rate) footprint.Resend();
                callbacks.Raise(FootprintRefused, (Refusal)reply.Code);
            }
        }
    }
}
