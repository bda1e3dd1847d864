// The header is C++ too, and its functions link.

#ifdef _WIN32
// Its macros, such as `near` and `min`, must not touch the header's names.
#include <windows.h>
#endif

#include <kenning.h>

#include <memory>

int main() {
    std::unique_ptr<KenningClient, decltype(&kenning_free)> client(kenning_new(), kenning_free);
    KenningState state{};
    state.size = sizeof state;
    bool works = kenning_start(client.get(), nullptr) == KENNING_OK &&
                 kenning_link_opened(client.get()) == KENNING_OK && kenning_state(client.get(), &state) == KENNING_OK &&
                 state.link == KENNING_LINK_GREETING;
    return works ? 0 : 1;
}
