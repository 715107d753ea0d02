// Knows each watched file by its identity and its content, and not by its name. A file that has
// left its path, or lost its content, is *missing* until an *heir* is found: the same file under
// another name, or a copy of it under a name that rotation gives.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "connectors/file/file_content.h"
#include "connectors/file/line_feed.h"
#include "connectors/file/rotated_names.h"

namespace headrace::internal {

// An entry of the split, under a serial number.
struct WatchedFile {
  std::string path;
  std::string origin;  // The path that it was rotated from, or else `path`.
  FileStatus status;   // As last seen.
  FileProgress progress;
  ContentMark mark;  // At the offset, or further on while little has been read.
  bool caught_up = false;
  bool missing = false;
  // Set for a while once it has left its origin: when it was last seen written there. Files that
  // took its place since may have left it too.
  std::optional<int64_t> left_ns;
};

class WatchedFiles {
 public:
  using Serial = uint64_t;
  // Each with whether the pattern names it.
  using Paths = std::map<std::string, bool>;

  WatchedFiles(Split& split, bool binary);

  // Adds a file that a position from before the split had entries names.
  void Inherit(const std::string& path, FileProgress progress, uint64_t inode);
  // Looks at these paths, or with `all` at each known one as well.
  void Look(Paths paths, bool all);
  // Forgets those that the last look at all did not find through the pattern.
  void ForgetUnnamed(const std::function<bool(const WatchedFile&)>& which);

  // Those that may have more to read, each after the files that were rotated away before it.
  std::vector<Serial> Unread() const;
  std::set<std::string> Folders() const;

  const std::map<Serial, WatchedFile>& all() const { return files_; }
  WatchedFile& operator[](Serial serial) { return files_.at(serial); }
  // After a change to it.
  void Save(Serial serial);
  // Its content was not as expected.
  void Doubt(Serial serial) { doubted_.insert(files_.at(serial).path); }

 private:
  using Identity = std::pair<uint64_t, uint64_t>;  // Device and inode.
  struct Search {
    Timestamp since;

    // Its path has not been seen empty, so a copy that lies there has replaced it.
    bool replaced = false;
  };

  void Recheck(Serial serial, const std::optional<FoundFile>& found);
  void FindRotated(bool all);
  void EndSearches();
  void FindHeir(Serial serial);
  void FindLaterRotations(const WatchedFile& left);
  bool IsStranger(const FoundFile& found, const std::string& origin);
  void TakeUp(FoundFile found);

  void Add(const FoundFile& found, const std::string& origin);
  void Attach(Serial serial, const FoundFile& found);
  void Detach(Serial serial);
  void Forget(Serial serial);
  void MarkBeginning(WatchedFile& file) const;
  std::optional<FoundFile> Unknown(const std::string& path);
  const Neighbours& NeighboursOf(const std::string& path);
  void ReportUnread(const std::string& what);

  Split& split_;
  const bool binary_;
  std::map<Serial, WatchedFile> files_;
  Serial next_serial_ = 0;
  std::map<std::string, Serial> by_path_;
  std::map<Identity, Serial> by_identity_;
  std::map<Serial, Identity> identities_;
  std::set<Serial> unread_;
  std::set<Serial> unnamed_;
  std::map<Serial, Search> missing_;
  std::map<Serial, Timestamp> rotations_;  // Those that have `left_ns`, and since when.
  std::set<std::string> doubted_;
  // Copies that a rotation may be making, and their originals. Both wait.
  std::map<std::string, std::optional<std::string>> copies_;
  std::set<Identity> reported_;

  // Of the look under way.
  std::map<std::string, FoundFile> unknown_;
  std::multimap<uint64_t, std::string> unknown_by_inode_;
  std::map<std::string, Neighbours> neighbours_;
};

}  // namespace headrace::internal
