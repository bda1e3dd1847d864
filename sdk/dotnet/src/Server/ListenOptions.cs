using System.Collections.Generic;

namespace Kenning.Server
{
    /// <summary>How a server listens.</summary>
    public sealed class ListenOptions
    {
        /// <summary>The PEM file of the certificate chain. Without it a certificate is made for this run.</summary>
        public string? CertificateFile { get; set; }

        /// <summary>The PEM file of its private key.</summary>
        public string? KeyFile { get; set; }

        /// <summary>The origins whose web pages may connect, such as <c>https://game.example</c>.</summary>
        public List<string> AllowedOrigins { get; } = new List<string>();

        /// <summary>The addresses or networks of proxies that are believed about a client's address.</summary>
        public List<string> TrustedProxies { get; } = new List<string>();

        /// <summary>The header in which they name the client. The default is X-Forwarded-For.</summary>
        public string? ForwardedHeader { get; set; }

        /// <summary>Whether they start their connections with the PROXY protocol.</summary>
        public bool ProxyProtocol { get; set; }

        /// <summary>How many threads make the system calls, up to 1,024.</summary>
        public uint Threads { get; set; } = 1;

        /// <summary>How many connections may be open. With 0 it is 131,072.</summary>
        public uint MaxConnections { get; set; }

        internal unsafe NativeListenOptions ToNative(Arena arena)
        {
            var options = new NativeListenOptions
            {
                Size = (nuint)sizeof(NativeListenOptions),
                CertificateFile = arena.Optional(CertificateFile),
                KeyFile = arena.Optional(KeyFile),
                ForwardedHeader = arena.Optional(ForwardedHeader),
                ProxyProtocol = GameServer.Flag(ProxyProtocol),
                Threads = Threads,
                MaxConnections = MaxConnections,
            };
            options.AllowedOrigins = arena.Texts(AllowedOrigins, out options.AllowedOriginCount);
            options.TrustedProxies = arena.Texts(TrustedProxies, out options.TrustedProxyCount);
            return options;
        }
    }
}
