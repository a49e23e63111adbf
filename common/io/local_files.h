// What publishing needs of the local file system: folders, renames, locks and syncs.
#pragma once

#include <cstdint>
#include <string>

#include "common/base/descriptor.h"

namespace sluice {

// Whether the name is taken, even by a symbolic link that leads nowhere.
bool Exists(const std::string& path);

// An absolute path without symbolic links, dots or a final slash. Its end need not exist.
std::string ResolvePath(const std::string& path);

// The path itself if it exists, or else its nearest ancestor that does.
std::string NearestExisting(std::string path);

enum class Durability : uint8_t { kNow, kLater };

// With its ancestors. It is no fault if they exist.
void MakeFolders(const std::string& folder, Durability durability);

// Of a file or a folder.
void SyncPath(const std::string& path);
// Of all that is on the folder's file system: far cheaper than thousands of single syncs.
void SyncFileSystem(const std::string& folder);

// Makes an empty file. Its folder is not synced.
void Touch(const std::string& path);

// Replaces `to`.
void Rename(const std::string& from, const std::string& to);
// Swaps two names atomically. False where the file system or a mount point does not allow it.
bool TryExchange(const std::string& first, const std::string& second);

// Gives `to` the permissions of `from` and, as far as this user may, its owner and group. Nothing if `from` is absent.
void CopyPermissions(const std::string& from, const std::string& to);

// Tells a file or folder from others on its file system, through any renames. 0 if it is absent.
uint64_t InodeOf(const std::string& path);

// Whether a name made in the folder's parent can be renamed into or over the folder.
bool CanStageBeside(const std::string& folder);

// Waits for the other publishers in this folder, and holds them off while the result lives.
// A file system without such locks gives no protection.
Descriptor LockFolder(const std::string& folder);

// Names this machine, and its time since it was last started.
const std::string& HostName();
const std::string& BootId();

}  // namespace sluice
