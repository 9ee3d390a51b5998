#include "markovkit/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <random>
#include <string>
#include <system_error>
#include <utility>

#include "core/fail.hpp"
#include "core/interrupt.hpp"

namespace markovkit {
namespace {

namespace fs = std::filesystem;

/// The standard stream that already writes to this file, or -1. Replacing such a file, which is
/// what /dev/stdout leads to under a redirection, would cut the stream off from it.
int standard_stream_of(const struct stat& file) {
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat stream = {};
    if (fstat(descriptor, &stream) == 0 && stream.st_dev == file.st_dev &&
        stream.st_ino == file.st_ino) {
      return descriptor;
    }
  }
  return -1;
}

/// Unlike `canonical`, this also follows a link to a file that does not exist yet.
fs::path follow_links(fs::path path) {
  std::error_code ignored;
  while (fs::is_symlink(path, ignored)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

/// A file that took the number of a closed standard stream would get that stream's text.
int duplicate(int descriptor) {
  return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

int open_descriptor(const fs::path& path, int flags, mode_t mode = 0) {
  const int opened = open(path.c_str(), flags | O_WRONLY | O_CLOEXEC, mode);
  if (opened < 0 || opened > STDERR_FILENO) return opened;
  const int moved = duplicate(opened);
  close(opened);
  return moved;
}

/// A file that has no name until it is whole leaves nothing behind, however the process ends.
/// Returns -1 where the system or the folder's file system has no such files.
int open_nameless([[maybe_unused]] const fs::path& folder, [[maybe_unused]] mode_t mode) {
#ifdef O_TMPFILE
  if (access("/proc/self/fd", X_OK) == 0) return open_descriptor(folder / ".", O_TMPFILE, mode);
#endif
  return -1;
}

}  // namespace

struct OutputFile::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (stream != nullptr) gzclose_w(stream);
    if (descriptor >= 0) close(descriptor);
    if (!temporary.empty()) unlink(temporary.c_str());
  }

  void require(bool succeeded) const {
    if (succeeded) return;
    const int cause = errno;
    if (cause == EINTR) detail::heed_interrupts_now();
    detail::fail("{}: cannot write: {}", name, std::generic_category().message(cause));
  }

  void open_temporary(const fs::path& path, mode_t mode) {
    target = follow_links(path);
    std::random_device random;
    fs::path candidate =
        target.parent_path() / fmt::format(".markovkit-{:08x}{:08x}.tmp", random(), random());
    descriptor = open_nameless(target.parent_path(), mode);
    nameless = descriptor >= 0;
    if (!nameless) descriptor = open_descriptor(candidate, O_CREAT | O_EXCL, mode);
    require(descriptor >= 0);
    temporary = std::move(candidate);
  }

  void open(const fs::path& path) {
    struct stat existing = {};
    if (path == "-") {
      descriptor = duplicate(STDOUT_FILENO);
    } else if (stat(path.c_str(), &existing) != 0) {
      require(errno == ENOENT && !path.empty());
      open_temporary(path, 0666);
    } else if (const int standard = standard_stream_of(existing); standard >= 0) {
      descriptor = duplicate(standard);
    } else if (!S_ISREG(existing.st_mode) || path.parent_path() == "/dev/fd") {
      descriptor = open_descriptor(path, O_APPEND);
    } else {
      require(access(path.c_str(), W_OK) == 0);
      open_temporary(path, 0600);
      // Only a privileged user may give a file away; anyone else becomes its owner.
      [[maybe_unused]] const int given = fchown(descriptor, existing.st_uid, existing.st_gid);
      fchmod(descriptor, existing.st_mode & 0777U);
    }
    require(descriptor >= 0);
  }

  std::string name;
  fs::path target;
  fs::path temporary;
  int descriptor = -1;
  bool nameless = false;
  gzFile stream = nullptr;
};

OutputFile::OutputFile(const fs::path& path) : state_(std::make_unique<State>()) {
  state_->name = path == "-" ? "standard output" : path.string();
  state_->open(path);
  // zlib closes the descriptor that it is given, and ours must outlive it for the fsync.
  // Its mode "T" writes bytes as they are.
  state_->stream =
      gzdopen(duplicate(state_->descriptor), path.extension() == ".gz" ? "wb4" : "wbT");
  state_->require(state_->stream != nullptr);
  gzbuffer(state_->stream, 1U << 16U);
}

OutputFile::~OutputFile() = default;

void OutputFile::write(std::string_view bytes) {
  constexpr std::size_t piece_bytes = std::size_t{1} << 20U;
  for (std::size_t done = 0; done < bytes.size(); done += piece_bytes) {
    const std::string_view piece = bytes.substr(done, piece_bytes);
    state_->require(gzfwrite(piece.data(), 1, piece.size(), state_->stream) == piece.size());
    detail::heed_interrupts();
  }
}

void OutputFile::flush() {
  if (state_->temporary.empty()) state_->require(gzflush(state_->stream, Z_SYNC_FLUSH) == Z_OK);
}

void OutputFile::commit() {
  State& state = *state_;
  state.require(gzclose_w(std::exchange(state.stream, nullptr)) == Z_OK);
  if (state.temporary.empty()) return;
  state.require(fsync(state.descriptor) == 0);
  if (state.nameless) {
    const std::string own = fmt::format("/proc/self/fd/{}", state.descriptor);
    state.require(
        linkat(AT_FDCWD, own.c_str(), AT_FDCWD, state.temporary.c_str(), AT_SYMLINK_FOLLOW) == 0);
  }
  state.require(std::rename(state.temporary.c_str(), state.target.c_str()) == 0);
  state.temporary.clear();
}

const fs::path& OutputFile::temporary_path() const {
  return state_->temporary;
}

}  // namespace markovkit
