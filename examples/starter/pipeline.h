#pragma once

#include "headrace/headrace.h"

headrace::Pipeline BuildPipeline();
