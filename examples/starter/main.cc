#include "pipeline.h"

int main(int argc, char** argv) { return headrace::RunJob(BuildPipeline(), argc, argv); }
